package recheck

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"github.com/heed/heed/internal/base/weburl"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/record/bodies"
	"github.com/heed/heed/internal/record/journal"
	"github.com/heed/heed/internal/record/store"
	"github.com/heed/heed/internal/web/content"
	"github.com/heed/heed/pkg/classify"
	"github.com/heed/heed/pkg/tasks"
)

// headSize is how much of a body a worker gives the built-in checks.
const headSize = 1 << 20

// ruleCodes are the failures of a response that came whole, and that rules alone turned down.
// A repeated page is not one: what it repeats was noted under the old rules.
var ruleCodes = []string{
	content.CodeRule, content.CodeContentType, content.CodeSize, content.CodeFinalURL, content.CodeLocation,
	content.CodeMissingText, content.CodeForbiddenText, content.CodeMissingValue, content.CodeFewRecords,
	content.CodeMissingField, content.CodeUnparsable, content.CodeEmptyPage, content.CodeBrokenNext,
	content.CodeBadSitemap, classify.CodeSoft404, classify.CodeErrorBody, classify.CodeBrokenJSON,
}

// judgeable reports whether other rules could give a task another outcome, or other records.
func judgeable(e *journal.End) bool {
	switch a := e.Answer; {
	case e.Outcome == tasks.Completed:
		return a.Body != ""
	case e.Outcome != tasks.Failed, a.Status/100 != 2 && !a.Unchanged:
		return false
	}
	return slices.Contains(ruleCodes, e.Code)
}

// A page is a task's latest End, and what the new rules make of it.
type page struct {
	journal.End

	// The rest is set only if the stored copy is whole, and as it was served.
	whole        bool
	asked, final *url.URL
	policy       *config.Policy // for its kind
	found        content.Findings
	path         string     // of the copy, within the delivery
	body         bodies.Ref // for the new End
}

// judge inspects a page as a worker would have. If that changes its outcome, it copies the body to
// where a body or evidence belongs.
func (r *rechecker) judge(ctx context.Context, p *page) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	data, err := r.read(ctx, p)
	if err != nil || !p.whole {
		return err
	}
	p.asked, err = weburl.Parse(p.Task.URL)
	if err != nil {
		return err
	}
	p.final, err = weburl.Parse(cmp.Or(p.Answer.FinalURL, p.Task.URL))
	if err != nil {
		return err
	}
	a := p.Answer
	if a.Status == http.StatusNotModified {
		a.Status = http.StatusOK // the body is the one that had not changed
	}
	source := r.Config.SourceOf(p.asked)
	p.policy = r.Config.Policy(source).ForPage(p.Task.URL, p.Task.Trail.Sitemap)
	if rules := content.SiteRules(r.Config, nil, p.Task.Trail); rules != nil {
		p.policy = p.policy.With(rules)
	}
	p.found = content.Inspect(p.policy, content.Page{
		Response: classify.Response{
			Method: p.Task.Method, Asked: p.asked, URL: p.final, Status: a.Status, Header: a.Header,
			Body: data[:min(len(data), headSize)], Partial: len(data) > headSize, Received: a.FetchedAt,
		},
		Full: func() ([]byte, error) { return data, nil },
		Task: p.Task.Task, Trail: p.Task.Trail, RuleSet: content.RuleSet(r.Config, source),
		LeftSource: content.LeftSource(r.Config, p.asked, p.final),
	})

	passes := p.found.Verdict.Class == classify.OK
	p.body = a.Body
	if passes == (p.Outcome == tasks.Completed) || r.DryRun {
		return nil
	}
	p.body, err = r.loose.Put(ctx, r.job, bodies.Body{
		ID: p.Task.ID, Evidence: !passes, ContentType: a.Header.Get("Content-Type"),
		SHA256: a.SHA256, Size: a.Size, Reader: bytes.NewReader(data),
	})
	return err
}

// read returns a page's body from the delivery, or else from a fleet's store.
func (r *rechecker) read(ctx context.Context, p *page) ([]byte, error) {
	if p.Answer.Body == "" {
		return nil, nil
	}
	place, err := p.Answer.Body.Place(r.job)
	if err != nil || place.Size != p.Answer.Size {
		return nil, err
	}
	p.path = place.Path
	data, err := p.readCopy(os.Open(filepath.Join(r.Out, filepath.FromSlash(place.Path))))
	if !p.whole && place.Key != "" {
		data, err = p.readCopy(bodies.Reader{Store: r.record}.Open(ctx, place))
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	return data, err
}

// readCopy reads a copy of the body, if it could be opened, and sets whole if it has the size and hash of what was served.
func (p *page) readCopy(from io.ReadCloser, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	defer func() { _ = from.Close() }()
	data, err := io.ReadAll(io.LimitReader(from, p.Answer.Size+1))
	sum := sha256.Sum256(data)
	p.whole = err == nil && int64(len(data)) == p.Answer.Size && hex.EncodeToString(sum[:]) == p.Answer.SHA256
	return data, err
}
