package scan

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/forge"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/policy"
	"runnergate.io/runnergate/internal/report"
	"runnergate.io/runnergate/internal/rule"
	"runnergate.io/runnergate/internal/runner"
	"runnergate.io/runnergate/internal/source/cluster"
)

func TestAScanThatCouldNotReadIsNotClean(t *testing.T) {
	const volumes, logs = "persistentvolumes (not permitted)", "the logs of runners (not permitted)"
	ambiguous := errors.New("its record is ambiguous")
	for name, c := range map[string]struct {
		unread  []string
		records []error
		want    int
	}{
		"everything read":     {want: report.ExitClean},
		"a tenant":            {unread: []string{volumes}, want: report.ExitClean},
		"an ambiguous record": {records: []error{ambiguous}, want: report.ExitClean},
		"no logs":             {unread: []string{logs}, want: report.ExitIncomplete},
		"a tenant, no logs":   {unread: []string{volumes, logs}, want: report.ExitIncomplete},
		"no StatefulSets":     {unread: []string{"statefulsets.apps (not permitted)"}, want: report.ExitIncomplete},
		"no records":          {records: []error{forge.ErrTimeout}, want: report.ExitIncomplete},
		"a skipped scope": {
			records: []error{ambiguous, fmt.Errorf("skipped: %w", forge.ErrForbidden)}, want: report.ExitIncomplete,
		},
	} {
		s := &facts.Subject{Workload: &runner.Workload{Object: &object.Object{}}}
		for _, err := range c.records {
			s.MarkUnknown(facts.Records, err)
		}
		result := Result{
			Evaluations: []policy.Evaluation{{Subject: s, Results: []rule.Result{rule.RunnerOffline.Judge(s)}}},
			Unread:      c.unread,
			Forbidden:   func(kind string) bool { return kind == object.KindVolume && c.unread[0] == volumes },
		}
		assert.Equal(t, c.want, result.Report(cluster.Selection{All: true}).ExitCode(), name)
	}
}
