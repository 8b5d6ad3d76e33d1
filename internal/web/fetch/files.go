package fetch

const (
	// reservedFiles are left to the rest of the process: Redis, the store, listeners.
	reservedFiles = 128
	// filesPerRequest covers two sockets racing to connect, or a connection and
	// a spilled body, and the file in the store that the body goes to.
	filesPerRequest = 3
	// idlePerSlot lets a worker that takes turns among many sources find their connections again.
	idlePerSlot = 4
)

// Slots returns how many of the wanted requests can be in flight within this
// process's limit on open files. It is at least 1.
func Slots(wanted int) int { return slotsWithin(fileLimit(), wanted) }

// slotsWithin leaves room for an idle connection beside each request.
func slotsWithin(files, wanted int) int {
	return max(1, min(wanted, (files-reservedFiles)/(filesPerRequest+1)))
}

func idleWithin(files, slots int) int {
	return max(1, min(idlePerSlot*slots, files-reservedFiles-filesPerRequest*slots))
}
