package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/heed/heed/internal/app/try"
	"github.com/heed/heed/internal/base/exit"
	"github.com/heed/heed/internal/config"
	"github.com/heed/heed/internal/ui/progress"
	"github.com/heed/heed/pkg/classify"
)

// How many of a page's records and links are shown as text. --json has them all.
const shownRecords, shownLinks = 3, 10

type tryFlags struct {
	try.Options
	config string
}

func tryCommand() *cobra.Command {
	var f tryFlags
	cmd := &cobra.Command{
		Use:   "try URL",
		Short: "Show what the rules make of one page",
		Long: `Fetches one page as a run would, or reads a saved one, and prints its kind, verdict, records, links and
next page. For each rule that found nothing, it says why. It writes nothing.

Exit codes: 0 the page is good; 3 it would fail, or could not be fetched; 2 bad usage or config.`,
		Example: "  heed try https://shop.example.com/p/7 --config heed.yaml\n  heed try https://shop.example.com/p/7 --config heed.yaml --file saved.html --json",
		Args:    wantArgs(1, 1, "one URL; with --file, the one that the page was saved from"),
		RunE:    f.run,
	}
	cmd.Flags().StringVar(&f.config, "config", "", "the YAML `file` with the rules")
	cmd.Flags().StringVar(&f.File, "file", "", "read the page from this `file`, and fetch nothing")
	jsonFlag(cmd)
	return cmd
}

func (f *tryFlags) run(cmd *cobra.Command, args []string) (err error) {
	f.URL = args[0]
	f.Local, err = localOptions(f.config, config.Overrides{})
	if err == nil && f.File == "" {
		err = requireVariables(f.Local.Config, f.config)
	}
	if err != nil {
		return err
	}
	report, err := try.Run(cmd.Context(), f.Options)
	if err != nil {
		return err
	}
	if c := f.Local.Config; len(c.Names()) > 0 && !c.Named(report.Source) {
		notice(cmd, noSourceNotice(f.config))
	}
	return cmp.Or(show(cmd, report, tryText(report)), exitIf(report.Class != classify.OK, exit.Failures))
}

func tryText(r try.Report) string {
	verdict := cmp.Or(string(r.Class), "not fetched")
	if r.Code != "" {
		verdict += fmt.Sprintf(" (%s): %s", r.Code, r.Reason)
	}
	rows := [][]string{{"URL", r.URL}, {"Source", r.Source}}
	row := func(name, text string) {
		if text != "" {
			rows = append(rows, []string{name, text})
		}
	}
	if r.FinalURL != r.URL {
		row("Final URL", r.FinalURL)
	}
	row("Kind", r.Kind)
	row("Verdict", verdict)
	if r.Next != nil {
		row("Next page", strings.TrimSpace(r.Next.URL+" "+r.Next.Body))
	} else if r.ListingEnd != "" {
		row("Next page", "none: "+r.ListingEnd)
	}

	var b strings.Builder
	b.WriteString(table(rows) + recordsText(r.Records) + linksText(r))
	if len(r.Misses) > 0 {
		b.WriteString("\nFound nothing:\n")
	}
	for _, miss := range r.Misses {
		fmt.Fprintf(&b, "  %s: %s\n", progress.Line(miss.Rule), progress.Line(miss.Why))
	}
	for _, w := range r.Warnings {
		fmt.Fprintf(&b, "\nWarning: %s (%s, %d)\n", progress.Line(w.Reason), w.Code, w.Count)
	}
	return b.String()
}

func recordsText(records []json.RawMessage) string {
	var b bytes.Buffer
	fmt.Fprintf(&b, "\n%s\n", progress.Plural(len(records), "record"))
	for _, record := range records[:min(len(records), shownRecords)] {
		b.WriteString("  ")
		_ = json.Indent(&b, record, "  ", "  ") // a record is valid JSON
		b.WriteByte('\n')
	}
	return b.String() + moreText(len(records)-shownRecords)
}

func linksText(r try.Report) string {
	text := "\n" + progress.Plural(len(r.Links), "link")
	for _, reason := range slices.Sorted(maps.Keys(r.LinksSkipped)) {
		text += fmt.Sprintf(", %s skipped (%s)", progress.Count(r.LinksSkipped[reason]), reason)
	}
	text += "\n"
	for _, l := range r.Links[:min(len(r.Links), shownLinks)] {
		parts := slices.DeleteFunc([]string{l.URL, l.Kind, string(l.Meta)}, func(part string) bool { return part == "" })
		text += "  " + progress.Line(strings.Join(parts, "  ")) + "\n"
	}
	return text + moreText(len(r.Links)-shownLinks)
}

func moreText(more int) string {
	if more <= 0 {
		return ""
	}
	return fmt.Sprintf("  and %s more, which --json shows\n", progress.Count(more))
}
