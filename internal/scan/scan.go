// Package scan runs the pipeline on a live cluster. It writes nothing.
package scan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/phrase"
	"runnergate.io/runnergate/internal/policy"
	"runnergate.io/runnergate/internal/report"
	"runnergate.io/runnergate/internal/source/cluster"
	"runnergate.io/runnergate/internal/source/logs"
	"runnergate.io/runnergate/internal/source/records"
)

// Scanner scans one cluster.
type Scanner struct {
	API    *cluster.API
	Policy policy.Policy
	// These are optional, and are passed on to the cluster.Snapshot and the logs.Reader.
	Storage          *cluster.Storage
	KeyProblem       func(namespace, key string) error
	SearchEverything bool
	KeepScripts      bool
	Rotation         *logs.Rotation
	Records          *records.Source
	// Cleanup adds the clean-up list to runners whose scope may be gone, but is not known.
	Cleanup bool
	// Prepare, if set, may change the policy and the records once the workloads are listed. The rules must stay the same.
	Prepare func(*Scanner, []*cluster.Root) error
	// Progress, if set, is called at each step.
	Progress func(step string)
}

// Result is what one scan found.
type Result struct {
	// Evaluations are of the runners, the stranded volumes and other objects with our annotations, in a stable order.
	Evaluations []policy.Evaluation
	// Unread says what could not be read, a line each.
	Unread []string
	// Forbidden reports whether a kind could not be listed.
	Forbidden func(kind string) bool
}

// Take scans. What the caller has no right to see is noted and left out. Any other failure to list is an error.
func (s Scanner) Take(ctx context.Context, selection cluster.Selection) (*Result, error) {
	if s.Progress == nil {
		s.Progress = func(string) {}
	}
	snapshot := &cluster.Snapshot{
		API: s.API, Selection: selection, Storage: s.Storage, KeyProblem: s.KeyProblem, SearchEverything: s.SearchEverything,
		KeepScripts: s.KeepScripts,
	}
	var roots []*cluster.Root
	var lists errgroup.Group
	lists.Go(func() (err error) {
		defer policy.Recover(&err)
		roots, err = snapshot.ListWorkloads(ctx, s.Progress)
		return err
	})
	storageErr := snapshot.ListStorage(ctx, s.Policy.Wanted())
	if err := cmp.Or(lists.Wait(), storageErr); err != nil {
		return nil, err
	}
	if s.Prepare != nil {
		if err := s.Prepare(&s, roots); err != nil {
			return nil, err
		}
	}
	reader := &logs.Reader{Pods: s.API.CoreV1(), Note: snapshot.Note, Rotation: s.Rotation}
	s.connect(snapshot, reader)
	subjects := s.subjects(ctx, snapshot, roots)
	if s.Rotation != nil {
		s.Rotation.Plan(subjects)
	}
	var pass *records.Pass
	if s.Records != nil {
		s.Policy.Forges = policy.AskOnce(s.Policy.Forges)
		pass = s.Records.Begin(ctx, subjects, s.Policy.Forges.Lookup, reader)
		s.Policy.Records = pass
		for _, subject := range subjects {
			if subject.Absent&facts.Forge == 0 {
				subject.Absent &^= facts.FromRecords
			}
		}
	}
	evaluations, err := s.Policy.Inspect(ctx, subjects, func(i int) {
		s.Progress(fmt.Sprintf("checking %d of %d", i+1, len(subjects)))
	})
	if pass != nil && err == nil {
		if err := pass.End(ctx, subjects); err != nil {
			_ = snapshot.Note("ConfigMap "+records.ConfigMapName, err)
		}
	}
	return &Result{Evaluations: evaluations, Unread: snapshot.Unread(), Forbidden: snapshot.Forbidden}, err
}

// connect gives the policy the sources that could be listed.
func (s *Scanner) connect(snapshot *cluster.Snapshot, reader *logs.Reader) {
	p := &s.Policy
	p.Autoscalers = snapshot
	p.Cluster, p.Logs = snapshot, reader
	if p.Claims, p.Volumes = nil, nil; !snapshot.Forbidden(object.KindClaim) {
		if p.Claims = snapshot.Storage; !snapshot.Forbidden(object.KindVolume) {
			p.Volumes = snapshot.Storage
		}
	}
}

func (s *Scanner) subjects(ctx context.Context, snapshot *cluster.Snapshot, roots []*cluster.Root) []*facts.Subject {
	var subjects []*facts.Subject
	for _, root := range roots {
		subject := s.Policy.Resolve(root.Workload)
		subject.Live, subject.Exists = root.Live, true
		subject.WantsCleanup = s.Cleanup && !subject.Binding.Granted
		if snapshot.Forbidden(object.KindPod) ||
			root.Kind == object.KindScaleSet && snapshot.Forbidden(object.KindEphemeralRunner) {
			subject.MarkUnknown(facts.Status, errors.New("its pods could not be listed"))
		}
		subjects = append(subjects, subject)
	}
	for _, claim := range snapshot.ExceptedClaims() {
		subject := s.Policy.Resolve(claim)
		subject.Exists, subject.Absent = true, subject.Absent|facts.Status
		subjects = append(subjects, subject)
	}
	if s.Policy.Volumes != nil && s.Policy.Wanted()&facts.Stranded != 0 {
		snapshot.EachStranded(ctx, func(v *facts.StrandedVolume, unknown error) {
			subject := s.Policy.Resolve(nil)
			if subject.Volume = v; unknown != nil {
				subject.MarkUnknown(facts.Stranded, unknown)
			}
			subjects = append(subjects, subject)
		})
	}
	slices.SortFunc(subjects, func(a, b *facts.Subject) int {
		x, y := a.Reference(), b.Reference()
		return cmp.Or(cmp.Compare(x.Namespace, y.Namespace), cmp.Compare(x.Kind, y.Kind), cmp.Compare(x.Name, y.Name))
	})
	return subjects
}

// Report lays the result out for a person, with notes on what the scan did not cover.
func (r *Result) Report(selection cluster.Selection) *report.Report {
	out := report.New()
	for _, e := range r.Evaluations {
		out.Add(e, nil)
	}
	out.SortForScan()
	if len(r.Unread) > 0 {
		out.Notes = append(out.Notes, "Could not see: "+strings.Join(r.Unread, ", ")+".")
	}
	// Volumes are in no namespace, and no runner's health depends on them, so a tenant's scan can be clean without them.
	onlyVolumes := len(r.Unread) == 1 && r.Forbidden(object.KindVolume)
	out.Incomplete = out.Incomplete || len(r.Unread) > 0 && !onlyVolumes
	if len(out.Runners) == 0 && !selection.All {
		where := phrase.Line(strings.Join(selection.Namespaces, ", "))
		out.Notes = append(out.Notes, "No runners in namespace "+where+". Use -A to scan all of them.")
	}
	out.NoteSkipped(facts.Config|facts.Forge, "--config")
	return out
}
