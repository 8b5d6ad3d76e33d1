package main

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/heed/heed/internal/base/exit"
)

var flagPattern = regexp.MustCompile(`--[a-z][a-z-]+`)

func TestTheDocsAndTheHelpNameTheSameFlags(t *testing.T) {
	u := newUser(t)
	text, err := os.ReadFile("../../docs/commands.md")
	if err != nil {
		t.Fatal(err)
	}
	docs := string(text)
	help := u.run("scheduler --help", exit.OK, "Examples:") + u.run("worker --help", exit.OK, "Examples:")
	for _, verb := range root().Commands() {
		help += u.run("heed "+verb.Name()+" --help", exit.OK, "Examples:")
		for _, sub := range verb.Commands() {
			help += u.run("heed "+verb.Name()+" "+sub.Name()+" --help", exit.OK, "Examples:")
		}
		if !strings.Contains(docs, "heed "+verb.Name()) {
			t.Errorf("docs/commands.md leaves out heed %s", verb.Name())
		}
	}
	for _, flag := range flagPattern.FindAllString(help+docs, -1) {
		if !strings.Contains(docs, flag) || !strings.Contains(help, flag) {
			t.Errorf("%s is in only one of docs/commands.md and the help", flag)
		}
	}
	u.run("heed completion bash", exit.OK, "__start_heed")
	u.run("heed schema", exit.OK, "$schema")
	u.run("heed version --json", exit.OK, `"version"`)
}
