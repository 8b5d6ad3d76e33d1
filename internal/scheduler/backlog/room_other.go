//go:build !linux && !darwin

package backlog

func spaceOf(string) (s space, known bool) { return space{}, false }
