package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/scheduler/notes"
	"github.com/heed/heed/internal/scheduler/plan"
)

// DefaultStateDir makes and returns heed's folder within the user's state folder.
func DefaultStateDir() (string, error) {
	base, err := userStateDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(base, "heed")
	return dir, os.MkdirAll(dir, 0o700)
}

func userStateDir() (string, error) {
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return dir, nil
	}
	switch runtime.GOOS {
	case "windows":
		return os.UserCacheDir() // %LocalAppData%
	case "darwin":
		return os.UserConfigDir() // ~/Library/Application Support
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "state"), err
}

func openStateFolder(dir string) (store.Store, error) {
	state, err := store.OpenFolder(dir)
	if err != nil {
		return nil, fmt.Errorf("cannot use the state folder (HEED_STATE_DIR chooses another): %w", err)
	}
	return state, nil
}

func openNotes(ctx context.Context, stateDir string) (*notes.Memory, error) {
	state, err := openStateFolder(stateDir)
	if err != nil {
		return nil, err
	}
	return notes.Open(ctx, state)
}

// Notes returns what runs have learned of sources. It does not make a state folder that is missing.
func Notes(ctx context.Context, stateDir string) ([]plan.Note, error) {
	if _, err := os.Stat(stateDir); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	m, err := openNotes(ctx, stateDir)
	if err != nil {
		return nil, err
	}
	return m.Notes(), errors.Join(m.Damaged()...)
}

// CopyNotes gives a new state folder what runs have learned of sources in another.
func CopyNotes(ctx context.Context, fromDir, toDir string) error {
	learned, err := Notes(ctx, fromDir)
	if err != nil || len(learned) == 0 {
		return err
	}
	m, err := openNotes(ctx, toDir)
	if err != nil {
		return err
	}
	return m.Save(ctx, time.Now(), learned)
}
