package progress

import (
	"context"
	"log/slog"
	"slices"
	"strings"
)

// noticeHandler writes a log record as a sentence, for a person who did not ask for a log.
type noticeHandler struct {
	notice func(string)
	attrs  []slog.Attr
}

func (noticeHandler) Enabled(_ context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn
}

func (h noticeHandler) Handle(_ context.Context, r slog.Record) error {
	var details []string
	r.AddAttrs(h.attrs...)
	for a := range r.Attrs {
		details = append(details, a.Key+": "+a.Value.Resolve().String())
	}
	if len(details) > 0 {
		r.Message += " (" + strings.Join(details, ", ") + ")"
	}
	h.notice(r.Message)
	return nil
}

func (h noticeHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return noticeHandler{h.notice, slices.Concat(h.attrs, attrs)}
}

func (h noticeHandler) WithGroup(string) slog.Handler { return h }
