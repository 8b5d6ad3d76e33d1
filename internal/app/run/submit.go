package run

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/heed/heed/internal/base/exit"
	"github.com/heed/heed/internal/input"
	"github.com/heed/heed/internal/wire/status"
)

// Submit hands a job to a fleet and returns once its input is stored. A job with no name is named
// after what it holds, so submitting it twice makes one job. Of o it takes Lists, Spec, Since
// and Watcher.
func Submit(ctx context.Context, fleet Fleet, o Options) (job status.Job, err error) {
	r := newRunner(o)
	if err := r.openEarlier(); err != nil {
		return job, err
	}
	if r.Spec.Name == "" {
		settings := o.Spec.Rules
		if r.earlier != nil { // next week's refresh of one list is another job
			settings += "\x00" + r.earlier.Name()
		}
		r.Spec.Name, err = contentName(o.Lists, settings)
		if err != nil {
			return job, exit.Usage(err)
		}
	}
	r.feed, err = input.OpenFeed(ctx, o.Lists)
	if err != nil {
		return job, err
	}
	defer r.feed.Close()
	r.fleet = fleet
	if r.Since != "" { // its baseline needs a folder, though nothing is delivered
		r.Out, err = os.MkdirTemp("", "heed-")
		if err != nil {
			return job, err
		}
		defer func() { _ = os.RemoveAll(r.Out) }()
		if err := r.setBaseline(); err != nil {
			return job, err
		}
	}
	if err := r.prepare(ctx); err != nil {
		return job, err
	}
	if err := r.send(ctx); err != nil {
		return job, fmt.Errorf("job %s has only part of its input: %w", r.Spec.Name, err)
	}
	return r.status(ctx, lastPatience)
}

func contentName(lists input.Lists, settings string) (string, error) {
	sum := sha256.New()
	_, _ = fmt.Fprintf(sum, "%q", []string{settings, lists.Shard.String(), lists.Options.URLColumn, lists.Options.Sheet, lists.Options.Encoding})
	for _, arg := range lists.Args {
		info, err := os.Stat(arg)
		switch {
		case arg == "-", err == nil && !info.Mode().IsRegular() && !info.IsDir():
			return "", fmt.Errorf("a job is named after its list, and %q can be read only once: name it with --job", arg)
		case err != nil, info.IsDir(): // a URL, or a mistake that reading will explain
			_, _ = fmt.Fprintf(sum, " %q", arg)
		default:
			_, _ = fmt.Fprintf(sum, " %d ", info.Size())
			if err := copyFile(sum, arg); err != nil {
				return "", err
			}
		}
	}
	return fmt.Sprintf("%s-%x", stem(lists), sum.Sum(nil)[:6]), nil
}

func copyFile(to io.Writer, path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	_, err = io.Copy(to, f)
	return err
}

func randomName(lists input.Lists) string {
	return stem(lists) + "-" + strings.ToLower(rand.Text()[:10])
}

var stemPattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,39}`)

// stem starts a job's name with that of its first file, by which a person will know it.
func stem(lists input.Lists) string {
	if len(lists.Args) > 0 {
		if _, err := os.Stat(lists.Args[0]); err == nil {
			if stem := stemPattern.FindString(filepath.Base(lists.Args[0])); stem != "" {
				return stem
			}
		}
	}
	return "job"
}
