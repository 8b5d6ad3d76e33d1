package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/heed/heed/internal/api"
	"github.com/heed/heed/internal/base/exit"
	"github.com/heed/heed/internal/ui/progress"
)

func jsonFlag(cmd *cobra.Command) { cmd.Flags().Bool("json", false, "print JSON") }

// notice prints a line on standard error, whatever the format of the output.
func notice(cmd *cobra.Command, text string) { progress.New(cmd.ErrOrStderr()).Notice(text) }

// show prints value under --json, and otherwise the text that says the same.
func show[T any](cmd *cobra.Command, value T, text string) error {
	if asJSON, _ := cmd.Flags().GetBool("json"); asJSON {
		encoder := json.NewEncoder(cmd.OutOrStdout())
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", "  ")
		return encoder.Encode(value)
	}
	_, err := io.WriteString(cmd.OutOrStdout(), progress.Lines(text))
	return err
}

// exitIf gives a verb that has shown a bad result its exit code.
func exitIf(bad bool, code exit.Code) error {
	if bad {
		return code
	}
	return nil
}

// table lines up the cells of rows.
func table(rows [][]string) string {
	var b strings.Builder
	w := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i := range row {
			row[i] = progress.Line(row[i])
		}
		_, _ = fmt.Fprintln(w, strings.Join(row, "\t"))
	}
	_ = w.Flush()
	return b.String()
}

// all gathers every page of a list.
func all[T any](ctx context.Context, list api.Lister[T], name func(T) string) ([]T, error) {
	items := []T{}
	for after := ""; ; after = name(items[len(items)-1]) {
		page, err := list(ctx, after, api.MaxPage)
		items = append(items, page...)
		if err != nil || len(page) < api.MaxPage {
			return items, err
		}
	}
}
