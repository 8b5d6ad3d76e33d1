package store

import (
	"os"

	"golang.org/x/sys/windows"
)

var diskFull = []error{windows.ERROR_DISK_FULL, windows.ERROR_HANDLE_DISK_FULL, windows.ERROR_DISK_QUOTA_EXCEEDED}

// syncFolder has nothing to do: Windows cannot flush a folder, and NTFS journals its names.
func syncFolder(string, func(*os.File) error) error { return nil }

func syncToDrive(f *os.File) error { return f.Sync() }
