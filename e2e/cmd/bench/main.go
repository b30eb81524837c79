// Command bench measures the built binary, with its default logging and metrics,
// against an idiomatic controller-runtime webhook and OPA. Everything runs on
// loopback, peers take turns, and every answer is checked. It needs Linux.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"text/tabwriter"
	"time"
)

// bench starts each cluster and peer when a part first needs it.
type bench struct {
	binary, releasedBinary  string
	profiles                string
	rounds                  int
	usual, large            *site
	baseline, opa, released *server
	stops                   []func() error
}

type step func(*bench, context.Context) error

type part struct {
	name  string
	steps []step
}

// The usual cluster is always started. The largest comes last, since it slows the machine down.
var parts = []part{
	{"cpu", []step{(*bench).startPeers, (*bench).cpu}},
	{"apply", []step{(*bench).apply}},
	{"latency", []step{(*bench).startPeers, (*bench).latency}},
	{"burst", []step{(*bench).burst}},
	{"limits", []step{(*bench).limits}},
	{"memory", []step{(*bench).startLarge, (*bench).memory}},
	{"paths", []step{(*bench).startPeers, (*bench).startLarge, (*bench).paths}},
	{"cli", []step{(*bench).startLarge, (*bench).scan, (*bench).check}},
	{"lists", []step{(*bench).lists}},
	{"scale", []step{(*bench).scale}},
}

func main() {
	var names []string
	for _, p := range parts {
		names = append(names, p.name)
	}
	b := &bench{}
	only := flag.String("only", strings.Join(names, ","), "parts to run")
	flag.StringVar(&b.binary, "binary", "", "the runnergate to measure (default: built from the checkout)")
	flag.StringVar(&b.releasedBinary, "released", "", "absolute path of an earlier runnergate to compare it with")
	flag.StringVar(&b.profiles, "profiles", "",
		"absolute path of a directory in which cpu, memory and scale save profiles, instead of measuring")
	flag.IntVar(&b.rounds, "rounds", 5, "turns that each peer gets; the median counts")
	flag.Parse()
	wanted := strings.Split(*only, ",")
	if b.rounds < 1 || slices.ContainsFunc(wanted, func(name string) bool { return !slices.Contains(names, name) }) {
		flag.Usage()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := b.run(ctx, wanted)
	for _, stop := range slices.Backward(b.stops) {
		err = errors.Join(err, stop())
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// run goes on after a part that fails, so that one run gives every figure that it can.
func (b *bench) run(ctx context.Context, wanted []string) (err error) {
	progress("starting the usual cluster")
	if b.usual, err = b.newSite(ctx, usualSize); err != nil {
		return err
	}
	b.binary = b.usual.Binary
	for _, p := range parts {
		if slices.Contains(wanted, p.name) && ctx.Err() == nil {
			err = errors.Join(err, b.runPart(ctx, p))
		}
	}
	return err
}

func (b *bench) runPart(ctx context.Context, p part) error {
	start := time.Now()
	for _, run := range p.steps {
		if err := run(b, ctx); err != nil {
			return fmt.Errorf("%s: %w", p.name, err)
		}
	}
	progress(fmt.Sprintf("%s took %.0f s", p.name, time.Since(start).Seconds()))
	return nil
}

func (b *bench) startLarge(ctx context.Context) (err error) {
	if b.large == nil {
		progress("starting the large cluster")
		b.large, err = b.newSite(ctx, largeSize)
	}
	return err
}

func progress(step string) { fmt.Fprintln(os.Stderr, "...", step) }

// table prints a title and rows whose cells are separated by tabs.
func table(title string, rows ...string) {
	fmt.Printf("\n%s\n", title)
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	for _, row := range rows {
		fmt.Fprintln(out, "  "+row)
	}
	_ = out.Flush()
}

func met(ok bool) string {
	if ok {
		return "met"
	}
	return "MISSED"
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

type measurement func() (float64, error)

// takeTurns returns the median of each measurement. It runs each once a round, so that noise affects them alike.
func takeTurns(rounds int, measurements ...measurement) ([]float64, error) {
	samples := make([][]float64, len(measurements))
	for range rounds {
		for i, measure := range measurements {
			value, err := measure()
			if err != nil {
				return nil, err
			}
			samples[i] = append(samples[i], value)
		}
	}
	medians := make([]float64, len(samples))
	for i := range samples {
		medians[i] = median(samples[i])
	}
	return medians, nil
}
