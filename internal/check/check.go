// Package check applies the webhook's rules to manifests before they are merged. It never mints a token.
package check

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"

	"k8s.io/client-go/util/workqueue"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/phrase"
	"runnergate.io/runnergate/internal/policy"
	"runnergate.io/runnergate/internal/report"
	"runnergate.io/runnergate/internal/runner"
	"runnergate.io/runnergate/internal/source/cluster"
	"runnergate.io/runnergate/internal/source/files"
)

// Run judges each object as if it were being created. With an API, live claims and volumes count too.
// A workload that is suspended or at zero replicas is judged as an update, so that stopping a broken runner passes.
func Run(ctx context.Context, set *files.Set, p policy.Policy, api *cluster.API) (*report.Report, error) {
	p.FromFiles = true
	if api != nil {
		snapshot := cluster.Snapshot{API: api, Selection: cluster.Selection{Namespaces: set.Namespaces()}}
		if err := snapshot.ListStorage(ctx, p.Wanted()&^facts.Stranded); err != nil {
			return nil, fmt.Errorf("--cluster: %w", err)
		} else if unread := snapshot.Unread(); len(unread) > 0 {
			return nil, errors.New("--cluster: could not see " + strings.Join(unread, ", "))
		}
		p.Claims, p.Volumes = snapshot.Storage, snapshot.Storage
	}
	evaluations, err := evaluate(ctx, &p, set.Objects)
	if err != nil {
		return nil, err
	}
	for _, e := range evaluations {
		if e.Subject.Capacity() == 0 {
			e.WarnInsteadOfDeny("; as it runs no pods, an update is admitted, but creating it or starting it is refused")
		}
	}
	if reportBytes(set, evaluations) > maxReportBytes {
		return nil, errors.New("the findings are over the limit of 32 MiB: check the input in parts")
	}
	locate(set, evaluations)
	r := report.New()
	for i, o := range set.Objects {
		r.Add(evaluations[i], o)
	}
	addNotes(r, set)
	return r, ctx.Err()
}

// evaluate judges each object as the webhook reads it. A runner whose scope may be in a ConfigMap is also
// judged as read with that, which can only add warnings.
func evaluate(ctx context.Context, p *policy.Policy, objects []*files.Object) ([]policy.Evaluation, error) {
	subjects := make([]*facts.Subject, len(objects))
	var twice []int
	for i, o := range objects {
		if subjects[i] = resolve(p, o, o.Workload); o.WithFiles != nil && o.Written.Text == "" {
			// Its env includes the variables from envFrom, so a path into it would not match the manifest.
			o.WithFiles.Written.Field, o.WithFiles.Forge.Field = o.PodField("containers"), o.PodField("containers")
			s := resolve(p, o, o.WithFiles)
			s.WithFiles, s.Unrecognised = true, !o.IsRunner()
			subjects, twice = append(subjects, s), append(twice, i)
		}
	}
	evaluations, err := p.Inspect(ctx, subjects, nil)
	if err != nil {
		return nil, err
	}
	for n, i := range twice {
		e, second := &evaluations[i], evaluations[len(objects)+n]
		second.WarnInsteadOfDeny("; the webhook admits it, as it does not read the ConfigMap that has the scope")
		if e.Results = append(e.Results, second.Results...); second.Subject.Unrecognised {
			e.Subject = second.Subject
		}
	}
	return evaluations[:len(objects)], nil
}

func resolve(p *policy.Policy, o *files.Object, w *runner.Workload) *facts.Subject {
	s := p.Resolve(w)
	s.Input, s.NamespaceIsAssumed = o, o.Resource.NamespaceIsAssumed
	return s
}

// maxReportBytes is far below check's limit on memory, since locating and writing a report takes many times its size.
const maxReportBytes = 32 << 20

func reportBytes(set *files.Set, evaluations []policy.Evaluation) (size int) {
	const fixedPart = 200
	for i, e := range evaluations {
		about := e.Subject.Reference()
		each := fixedPart + len(about.Namespace) + len(about.Name) + len(set.Objects[i].From())
		size += each
		for _, result := range e.Results {
			for _, f := range result.Findings {
				size += each + len(f.Field) + len(f.Message) + len(f.Remedy)
			}
		}
	}
	return size
}

// locate finds the line of each finding, which takes a second parse of its document.
func locate(set *files.Set, evaluations []policy.Evaluation) {
	workqueue.ParallelizeUntil(context.Background(), runtime.GOMAXPROCS(0), len(evaluations), func(i int) {
		var fields []string
		for _, f := range evaluations[i].Findings() {
			fields = append(fields, f.Field)
		}
		for _, e := range evaluations[i].Subject.Exceptions {
			fields = append(fields, e.Field)
		}
		if len(fields) > 0 {
			set.Objects[i].Locate(fields)
		}
	})
}

func addNotes(r *report.Report, set *files.Set) {
	for _, problem := range set.Problems {
		r.Fail(problem.Error())
	}
	for _, note := range set.Notes {
		r.Notes = append(r.Notes, phrase.Line(note))
	}
	if set.Skipped > 0 {
		r.Notes = append(r.Notes, "Passed over "+phrase.Count(set.Skipped, "document")+
			" that kubectl would not apply, such as values or patches.")
	}
	if set.Count == 0 && len(set.Problems) == 0 {
		r.Fail("no Kubernetes objects were found in the input")
	}
	r.NoteSkipped(facts.Config|facts.Forge, "--config")
	r.NoteSkipped(facts.Volumes, "--cluster")
}
