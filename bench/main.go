// Command bench measures the real binaries, and their peers, against sites on
// loopback, and prints a Markdown table of figures and targets:
//
//	go run -C bench . [-list] [-bin DIR] [-scale F] [-rounds N] [-who LIST] [NAME...]
//
// It needs Linux, with redis-server, scrapy and npm on PATH, and an otherwise idle
// machine. A run that does not deliver its pages gives an error and no figure.
// The exit code is 1 after such an error; a missed target does not change it.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

// timeLimit ends a benchmark that hangs.
const timeLimit = 2 * time.Hour

type benchmark struct {
	name, about string
	run         func(*lab) error
}

var benchmarks = []benchmark{
	{"tiny", "tiny pages on real Redis, and as a local run, beside the peers", tiny},
	{"latency", "tiny pages with 1 ms between the services and Redis", latency},
	{"builtin", "the built-in engine, at the start and after 100,000 pages", builtin},
	{"admit", "admitting 10 million URLs on 100,000 hosts, and a takeover of that job", admit},
	{"late", "a new config, a stop and a kill near the end of a million pages", late},
	{"hosts", "a million hosts with one URL each", manyHosts},
	{"tenfold", "100,000 against a million pages: run, resume, export and report", tenfold},
	{"idle", "an idle fleet holding a million tasks", idle},
	{"realistic", "100 kB of gzipped HTML over TLS, 100 ms away, beside the peers", realistic},
	{"extract", "realistic, with three values taken from each of 20 products on a page", extraction},
	{"workers", "1, 2, 4 and 8 workers on slow pages, within each source's limits", workers},
	{"polite", "a hidden limit, an outage and challenge pages, beside the peers", polite},
	{"huge", "admitting 100 million URLs on a million hosts, and a takeover; runs only if named", huge},
}

func main() {
	list := flag.Bool("list", false, "list the benchmarks")
	bin := flag.String("bin", "", "take heed, scheduler and worker from this `folder`, absolute or relative to bench/ (default: build them)")
	scale := flag.Float64("scale", 1, "multiply sizes by this `factor`; the targets are meant for 1")
	rounds := flag.Int("rounds", 3, "run each race this many times, and give the median")
	who := flag.String("who", "heed,local,colly,scrapy,crawlee,bare", "race only these")
	flag.Parse()
	if *list {
		for _, b := range benchmarks {
			fmt.Printf("%-10s %s\n", b.name, b.about)
		}
		return
	}
	chosen, err := choose(flag.Args())
	if err == nil && !(*scale > 0 && *scale <= 10) {
		err = errors.New("-scale must be above 0, and at most 10")
	}
	if err == nil && *rounds < 1 {
		err = errors.New("-rounds must be 1 or more")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
	if err := runAll(chosen, *bin, settings{*scale, *rounds, strings.Split(*who, ",")}); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func choose(names []string) ([]benchmark, error) {
	if len(names) == 0 {
		return benchmarks[:len(benchmarks)-1], nil // all but huge
	}
	var chosen []benchmark
	for _, name := range names {
		i := slices.IndexFunc(benchmarks, func(b benchmark) bool { return b.name == name })
		if i < 0 {
			return nil, fmt.Errorf("there is no benchmark %q: see -list", name)
		}
		chosen = append(chosen, benchmarks[i])
	}
	return chosen, nil
}

func runAll(chosen []benchmark, bin string, set settings) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGPIPE)
	defer stop()
	root, err := os.MkdirTemp("", "heed-bench-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(root) }()

	if err := build(ctx, ".", root, "./peers/..."); err != nil {
		return err
	}
	if bin == "" {
		bin = root
		if err := build(ctx, "..", root, "./cmd/..."); err != nil {
			return err
		}
	}
	if bin, err = filepath.Abs(bin); err != nil {
		return err
	}

	fmt.Printf("%d cores, %s, scale %g\n\n", runtime.NumCPU(), runtime.Version(), set.scale)
	fmt.Println("| benchmark | measure | figure | target | |\n|---|---|---|---|---|")
	var failures []error
	for _, b := range chosen {
		if ctx.Err() != nil {
			return errors.Join(append(failures, context.Cause(ctx))...)
		}
		limited, cancel := context.WithTimeout(ctx, timeLimit)
		l := &lab{ctx: limited, name: b.name, bin: bin, peers: root, dir: root, settings: set}
		if err := l.within(b.run); err != nil {
			l.row("the run broke", "", "", "**error**")
			failures = append(failures, fmt.Errorf("%s: %w", b.name, err))
		}
		cancel()
	}
	return errors.Join(failures...)
}

func build(ctx context.Context, module, into, packages string) error {
	out, err := exec.CommandContext(ctx, "go", "build", "-C", module, "-o", into+"/", packages).CombinedOutput()
	if err != nil {
		return fmt.Errorf("building %s: %w\n%s", packages, err, out)
	}
	return nil
}
