package backlog

// A file is a tempFile that grows at its end, behind a write-back cache of its pages. The page
// that came into the cache first is the first to leave. A memory map would do the same, but all that it had
// touched would count as the process's memory, and a full disk would crash it.
type file struct {
	tempFile
	mostPages int // that it keeps in memory

	size   int64
	frames []frame
	cached []uint16 // for each page, 1 more than its index in frames, or 0
	oldest int      // of frames
}

// A frame holds a page in memory.
type frame struct {
	page  int64
	dirty bool
	bytes *[pageSize]byte
}

func newFile(disk *Disk, mostPages int) *file {
	return &file{tempFile: tempFile{disk: disk}, mostPages: mostPages}
}

// append adds the pieces one after another, and returns where the first starts.
func (f *file) append(pieces ...[]byte) int64 {
	at := f.size
	for _, piece := range pieces {
		f.write(f.size, piece)
		f.size += int64(len(piece))
	}
	return at
}

// read fills buffer from an offset.
func (f *file) read(at int64, buffer []byte) {
	for rest := buffer; len(rest) > 0 && f.err == nil; {
		n := copy(rest, f.frameOf(at / pageSize).bytes[at%pageSize:])
		at, rest = at+int64(n), rest[n:]
	}
	if f.err != nil {
		clear(buffer)
	}
}

func (f *file) write(at int64, data []byte) {
	for len(data) > 0 && f.err == nil {
		frame := f.frameOf(at / pageSize)
		frame.dirty = true
		n := copy(frame.bytes[at%pageSize:], data)
		at, data = at+int64(n), data[n:]
	}
}

// frameOf brings a page into memory, until the file's next call. The page after the last is a new one.
func (f *file) frameOf(page int64) *frame {
	isNew := page == int64(len(f.cached))
	if isNew {
		f.cached = append(f.cached, 0)
	}
	if held := f.cached[page]; held > 0 {
		return &f.frames[held-1]
	}
	free := f.freeFrame()
	f.cached[page] = uint16(free + 1)
	frame := &f.frames[free]
	frame.page = page
	if !isNew {
		f.readAt(page*pageSize, frame.bytes[:])
	}
	return frame
}

// freeFrame adds a frame if there is room for one, or else empties the oldest. It returns its index.
func (f *file) freeFrame() int {
	if len(f.frames) < f.mostPages {
		reserved := f.reservePage()
		if reserved {
			f.frames = append(f.frames, frame{bytes: new([pageSize]byte)})
			return len(f.frames) - 1
		}
	}
	free := f.oldest
	f.oldest = (f.oldest + 1) % len(f.frames)
	frame := &f.frames[free]
	f.cached[frame.page] = 0
	if frame.dirty {
		f.writeAt(frame.page*pageSize, frame.bytes[:])
		frame.dirty = false
	}
	return free
}

func (f *file) close() error {
	f.frames, f.cached = nil, nil
	return f.tempFile.close()
}
