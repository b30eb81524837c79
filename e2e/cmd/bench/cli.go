package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"sigs.k8s.io/yaml"

	"runnergate.io/runnergate/internal/testbed/controlplane"
)

const cliRounds = 3

// cli times the commands that people run, against kubectl doing the same reading.
func (b *bench) cli(ctx context.Context) error {
	return errors.Join(b.scan(ctx), b.check(ctx), b.apply(ctx))
}

// printing is a measurement of a command, which must print some text so many times.
func printing(text string, times int, run func() controlplane.Result) func() (float64, error) {
	return timed(func() error {
		result := run()
		if got := strings.Count(result.Stdout, text); result.Err != nil && result.ExitCode != 1 || got != times {
			return errors.Join(result.Err, fmt.Errorf("%q was printed %d times, not %d", text, got, times))
		}
		return nil
	})
}

func (b *bench) scan(ctx context.Context) error {
	rows := []string{"runners\tscan -A --config\tkubectl get -o json\tratio\tunder 3"}
	for _, s := range []*site{b.usual, b.large} {
		ms, err := takeTurns(cliRounds,
			printing(`"flavor"`, s.runners, func() controlplane.Result {
				return s.Run(ctx, "", s.Binary, "scan", "-A", "--config", s.ConfigFile, "-o", "json")
			}),
			printing(`"kind": "Pod",`+"\n", s.runners*podsPerRunner, func() controlplane.Result {
				return s.Kubectl(ctx, "", "get", "deployments,pods,pv", "-A", "-o", "json", "-l", "app.kubernetes.io/name!=runnergate")
			}))
		if err != nil {
			return err
		}
		rows = append(rows, fmt.Sprintf("%d\t%.0f\t%.0f\t%.2f\t%s", s.runners, ms[0], ms[1], ms[0]/ms[1], met(ms[0] < 3*ms[1])))
	}
	table("scan, in ms. kubectl reads only the Deployments, pods and volumes", rows...)
	return nil
}

// manifests writes a file of runner Deployments, each of which draws findings.
func (s *site) manifests(count int) (string, error) {
	var text strings.Builder
	for i := range count {
		d := runner(i)
		d.Namespace, d.Name = "", fmt.Sprint("new-", i)
		document, err := yaml.Marshal(d)
		if err != nil {
			return "", err
		}
		fmt.Fprintf(&text, "---\n%s", document)
	}
	return s.WriteFile(fmt.Sprint(count, ".yaml"), text.String())
}

func (b *bench) check(ctx context.Context) error {
	s := b.usual
	var measurements []func() (float64, error)
	for _, count := range []int{1000, 10_000} {
		file, err := s.manifests(count)
		if err != nil {
			return err
		}
		measurements = append(measurements,
			printing("[recreate-strategy]", count, func() controlplane.Result { return s.Run(ctx, "", s.Binary, "check", "-f", file) }),
			printing("deployment.apps/", count, func() controlplane.Result {
				return s.Kubectl(ctx, "", "label", "--local", "-f", file, "a=b", "-o", "name")
			}))
	}
	ms, err := takeTurns(cliRounds, measurements...)
	if err != nil {
		return err
	}
	table("check, in ms", "documents\tcheck\tkubectl label --local\tratio\tno longer",
		fmt.Sprintf("1,000\t%.0f\t%.0f\t%.2f\t%s", ms[0], ms[1], ms[0]/ms[1], met(ms[0] <= ms[1])),
		fmt.Sprintf("10,000\t%.0f\t%.0f\t%.2f\t%s", ms[2], ms[3], ms[2]/ms[3], met(ms[2] <= ms[3])),
		fmt.Sprintf("10,000 over 1,000\t%.1f\t\t\twithin 12: %s", ms[2]/ms[0], met(ms[2] <= 12*ms[0])))
	return nil
}

func (b *bench) apply(ctx context.Context) error {
	s := b.usual
	rows := []string{"Deployments\tno webhook\twith runnergate\tratio"}
	for _, count := range []int{1, usualSize.runners} {
		file, err := s.manifests(count)
		if err != nil {
			return err
		}
		in := func(namespace string) func() (float64, error) {
			return printing("(server dry run)", count, func() controlplane.Result {
				return s.Kubectl(ctx, "", "apply", "--server-side", "--dry-run=server", "-n", namespace, "-f", file)
			})
		}
		ms, err := takeTurns(2*cliRounds+1, in("default"), in("ci"))
		if err != nil {
			return err
		}
		rows = append(rows, fmt.Sprintf("%d\t%.0f\t%.0f\t%.2f", count, ms[0], ms[1], ms[1]/ms[0]))
	}
	table("kubectl apply --server-side --dry-run=server, in ms", rows...)
	return nil
}
