// Package check applies the webhook's rules to manifests before they are merged. It never mints a token.
package check

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"runnergate.io/runnergate/internal/cluster"
	"runnergate.io/runnergate/internal/policy"
	"runnergate.io/runnergate/internal/report"
	"runnergate.io/runnergate/internal/rule"
	"runnergate.io/runnergate/internal/source/files"
)

// inFlight bounds the calls to forges that run at once.
const inFlight = 8

// Run judges each object as if it were being created. With an API, live claims and volumes count too.
func Run(ctx context.Context, set *files.Set, p policy.Policy, api *cluster.API) (*report.Report, error) {
	p.Claims, p.Forges = set.Claims(nil), policy.AskOnce(p.Forges)
	if api != nil {
		storage, err := listStorage(ctx, api, set.Namespaces())
		if err != nil {
			return nil, fmt.Errorf("--cluster: %w", err)
		}
		p.Claims, p.Volumes = set.Claims(storage), storage
	}
	subjects, findings := make([]*rule.Subject, len(set.Objects)), make([][]rule.Finding, len(set.Objects))
	var workers errgroup.Group
	workers.SetLimit(inFlight)
	for i, object := range set.Objects {
		if subjects[i] = p.Subject(object.Workload); object.IsChild() {
			continue // as in an export of a whole namespace; the webhook does not judge these either
		}
		workers.Go(func() error {
			if findings[i] = p.Inspect(ctx, subjects[i]); len(findings[i]) > 0 {
				object.Locate(fieldsOf(findings[i]))
			}
			return nil
		})
	}
	_ = workers.Wait() // a source that fails leaves a finding
	r := report.New()
	for i, object := range set.Objects {
		kept, notes := withoutUnfilled(object, findings[i])
		r.Add(subjects[i], kept, object)
		r.Notes = append(r.Notes, notes...)
	}
	addNotes(r, set, p.Absent())
	return r, ctx.Err()
}

func fieldsOf(findings []rule.Finding) (fields []string) {
	for _, f := range findings {
		fields = append(fields, f.Field)
	}
	return fields
}

func listStorage(ctx context.Context, api *cluster.API, namespaces []string) (*cluster.Storage, error) {
	storage := cluster.NewSnapshot(api)
	if err := storage.ListVolumes(ctx); err != nil {
		return nil, err
	}
	for _, namespace := range namespaces {
		if err := storage.ListClaims(ctx, namespace); err != nil {
			return nil, err
		}
	}
	return storage, nil
}

func addNotes(r *report.Report, set *files.Set, absent rule.Facts) {
	for _, problem := range set.Problems {
		r.Fail(problem.Error())
	}
	if set.Skipped > 0 {
		r.Notes = append(r.Notes, "Passed over "+rule.Count(set.Skipped, "document")+
			" that kubectl would not apply, such as values, kustomizations, patches or SOPS files.")
	}
	if set.Count == 0 {
		r.Fail("no Kubernetes objects were found in the input")
		return
	}
	r.NoteAbsent(absent)
}
