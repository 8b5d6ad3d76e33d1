package run

import (
	"os"
	"path/filepath"

	"github.com/heed/heed/internal/base/exit"
	"github.com/heed/heed/internal/output/delivery"
)

// Amend calls change while it holds the lock of a delivery that exists. The record of the job is in
// the delivery's own store if local is set, and otherwise in a fleet's.
func Amend(dir string, change func(job string, local bool) error) error {
	missing := exit.Usagef("%s holds no delivery that heed wrote: --out names its folder", dir)
	if _, err := os.Stat(filepath.Join(dir, delivery.StoreFolder)); err != nil {
		return missing
	}
	out, err := lockFolder(dir)
	if err != nil {
		return err
	}
	defer out.unlock()
	if err := delivery.CheckFormat(dir); err != nil {
		return err
	}
	if job, local := JobIn(dir); job != "" {
		return change(job, local)
	}
	return missing
}
