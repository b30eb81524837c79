package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/yaml"

	"runnergate.io/runnergate/internal/testbed/controlplane"
)

const cliRounds = 3

// printing is a measurement of a command, which must print some text so many times.
func printing(text string, times int, run func() controlplane.Result) measurement {
	return timed(func() error {
		result := run()
		got := strings.Count(result.Stdout, text)
		if result.Err != nil && result.ExitCode != 1 || got != times {
			return errors.Join(result.Err, fmt.Errorf("%q was printed %d times, not %d", text, got, times))
		}
		return nil
	})
}

// scan and check time those commands against kubectl doing the same reading.
func (b *bench) scan(ctx context.Context) error {
	rows := []string{"runners\tscan -A --config\tkubectl get -o json\tratio\tunder 3"}
	for _, s := range []*site{b.usual, b.large} {
		ms, err := takeTurns(cliRounds,
			printing(`"flavor"`, s.runners, func() controlplane.Result {
				return s.Run(ctx, "", s.Binary, "scan", "-A", "--config", s.ConfigFile, "-o", "json")
			}),
			printing(`"kind": "Pod",`+"\n", s.runners*podsPerRunner, func() controlplane.Result {
				return s.Kubectl(ctx, "", "get", "deployments,pods,pv", "-A", "-o", "json",
					"-l", "app.kubernetes.io/name!=runnergate")
			}))
		if err != nil {
			return err
		}
		rows = append(rows, fmt.Sprintf("%d\t%.0f\t%.0f\t%.2f\t%s",
			s.runners, ms[0], ms[1], ms[0]/ms[1], met(ms[0] < 3*ms[1])))
	}
	table("scan, in ms. kubectl reads only the Deployments, pods and volumes", rows...)
	return nil
}

// manifests writes a file of runner Deployments, which need the switch to Recreate unless edit changes that.
func (s *site) manifests(name string, count int, edit func(*appsv1.Deployment)) (string, error) {
	var text strings.Builder
	for i := range count {
		d := runner(i)
		d.Namespace, d.Name = "", fmt.Sprint("new-", i)
		edit(d)
		document, err := yaml.Marshal(d)
		if err != nil {
			return "", err
		}
		fmt.Fprintf(&text, "---\n%s", document)
	}
	return s.WriteFile(fmt.Sprint(name, count, ".yaml"), text.String())
}

func (b *bench) check(ctx context.Context) error {
	s := b.usual
	var measurements []measurement
	for _, count := range []int{1000, 10_000} {
		file, err := s.manifests("check", count, func(*appsv1.Deployment) {})
		if err != nil {
			return err
		}
		measurements = append(measurements,
			printing("[recreate-strategy]", count, func() controlplane.Result {
				return s.Run(ctx, "", s.Binary, "check", "-f", file)
			}),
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
