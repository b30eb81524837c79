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
)

// bench holds two clusters, one ten times the size of the other, and the peers.
type bench struct {
	usual, large  *site
	baseline, opa *server
	rounds        int
	stops         []func() error
}

type section struct {
	name string
	run  func(*bench, context.Context) error
}

// The order matters: memory is read before any load, and volumes are added last.
var sections = []section{
	{"memory", (*bench).memory},
	{"cpu", (*bench).cpu},
	{"latency", (*bench).latency},
	{"burst", (*bench).burst},
	{"paths", (*bench).paths},
	{"cli", (*bench).cli},
	{"volumes", (*bench).volumes},
}

func main() {
	only := flag.String("only", "", "sections to run, with commas: memory, cpu, latency, burst, paths, cli, volumes")
	binary := flag.String("binary", "", "the runnergate to measure (default: built from the checkout)")
	rounds := flag.Int("rounds", 5, "turns that each peer gets; the median counts")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	b := &bench{rounds: max(*rounds, 1)}
	err := b.run(ctx, *binary, strings.FieldsFunc(*only, func(r rune) bool { return r == ',' }))
	for _, stop := range slices.Backward(b.stops) {
		err = errors.Join(err, stop())
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (b *bench) run(ctx context.Context, binary string, only []string) (err error) {
	wanted := func(name string) bool { return len(only) == 0 || slices.Contains(only, name) }
	progress("starting the usual cluster and the peers")
	if b.usual, err = b.newSite(ctx, binary, usualSize); err != nil {
		return err
	}
	if err := b.startPeers(ctx); err != nil {
		return err
	}
	if slices.ContainsFunc([]string{"memory", "paths", "cli", "volumes"}, wanted) {
		progress("starting the large cluster")
		if b.large, err = b.newSite(ctx, b.usual.Binary, largeSize); err != nil {
			return err
		}
	}
	for _, s := range sections {
		if !wanted(s.name) {
			continue
		}
		if err := s.run(b, ctx); err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
	}
	return nil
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

// takeTurns runs each measurement once a round, so that drift in the machine hits them alike, and returns their medians.
func takeTurns(rounds int, measurements ...func() (float64, error)) ([]float64, error) {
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
