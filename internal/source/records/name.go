package records

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/scope"
)

const (
	logsInFlight = 8
	logsPerPass  = 100 // for the watcher, which reads the others in later passes
	// rereadPasses is how often the watcher looks again for a missing start-up line, as a runner may register late.
	rereadPasses = 10
)

// name is what a pod's runner is called on the forge.
type name struct {
	text    string
	certain bool // otherwise a record with the name is a match, but the lack of one means nothing
	logged  bool // the runner has logged that the forge accepted it
	unique  bool // it has the random suffix of this pod, so no other runner has it
}

// mayBeConnected reports whether a connected record with the name can be the pod's, given what its log shows last.
// A runner out of view, in another namespace or cluster, may have any name that is not unique.
func (n name) mayBeConnected(s *facts.Subject, last facts.Cause) bool {
	refused := last == facts.DeadIdentity || last == facts.RejectedToken || last == facts.NoSession
	// GitHub's runner does not log its name, and a job shows that a start-up line was rotated away.
	return n.unique || !refused && (n.logged || last == facts.RanJob || s.Flavor.ForGitHub())
}

// logAgrees is mayBeConnected for a record that would decide a runner's scope. It reads the log itself,
// since a scope is learned before the pods' causes are gathered, and the watcher gathers only some in each pass.
func (p *Pass) logAgrees(ctx context.Context, s *facts.Subject, pod *facts.Pod) bool {
	n := p.nameOf(pod)
	if n.unique {
		return true
	}
	last, err := p.logs.LastCause(ctx, pod)
	return err == nil && n.mayBeConnected(s, last)
}

// podRun is one run of a pod's runner, which may register under another name than the one before.
type podRun struct {
	pod types.UID
	at  int64
}

// namedPod is a running pod whose runner's name has been worked out.
type namedPod struct {
	workload *facts.Subject
	scope    scope.Scope // zero if it is not known
}

// nameAllPods finds the name of every running pod, since a record is a pod's only if no other pod can have it.
func (p *Pass) nameAllPods(ctx context.Context, subjects []*facts.Subject) {
	var readers errgroup.Group
	readers.SetLimit(logsInFlight)
	for _, s := range subjects {
		if !s.IsRunner() || len(s.PossibleForges()) == 0 {
			continue
		}
		for _, pod := range s.PodsWhere((*facts.Pod).Running) {
			readers.Go(func() error {
				n := manifestName(s, pod)
				if !n.certain || !n.unique || s.CanLearn() {
					n = p.loggedName(ctx, s, pod)
				}
				_, remembered := p.entryOf(s).target(s)
				p.mu.Lock()
				defer p.mu.Unlock()
				p.names[pod.Reference.UID] = n
				p.podsByName[n.text] = append(p.podsByName[n.text], namedPod{s, cmp.Or(s.Binding.Scope, remembered)})
				return nil
			})
		}
	}
	_ = readers.Wait() // none fails
}

// countPods counts the pods with a name that may be registered in a scope: all of them, and those of other workloads.
func (p *Pass) countPods(text string, s *facts.Subject, f *scope.KnownForge, in scope.Scope) (all, others int) {
	for _, pod := range p.podsByName[text] {
		if pod.workload == s {
			all++
		} else if pod.scope == in || pod.scope.IsZero() && f.Allows(pod.workload.Metadata.Namespace, in) {
			all, others = all+1, others+1
		}
	}
	return all, others
}

func (p *Pass) nameOf(pod *facts.Pod) name {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.names[pod.Reference.UID]
}

func manifestName(s *facts.Subject, pod *facts.Pod) name {
	return name{
		text:    cmp.Or(s.Name, pod.Reference.Name),
		certain: s.NameIsCertain && !s.MayKeepIdentity(),
		unique:  s.Name == "" && s.Kind != object.KindStatefulSet && s.Kind != object.KindPod,
	}
}

// loggedName prefers the start-up log line, since a runner on a volume keeps the name of its first pod.
func (p *Pass) loggedName(ctx context.Context, s *facts.Subject, pod *facts.Pod) name {
	n := manifestName(s, pod)
	if s.Flavor.ForGitHub() {
		return n
	}
	logged, seen := p.readName(ctx, s, pod), p.entryOf(s).Records
	if i := slices.IndexFunc(seen, func(r seenRecord) bool { return r.Pod == pod.Reference.UID }); i >= 0 {
		logged = cmp.Or(logged, seen[i].Name) // the line may have been rotated away
	}
	if logged == "" {
		return n
	}
	return name{text: logged, certain: true, logged: true, unique: n.unique && logged == n.text}
}

// readName reads a log until it has the line, or the runner has had ample time to write it.
func (p *Pass) readName(ctx context.Context, s *facts.Subject, pod *facts.Pod) string {
	key := podRun{pod.Reference.UID, pod.RunningSince().Unix()}
	p.mu.Lock()
	logged, known := p.logged[key]
	if !known {
		logged, known = p.lastLogged[key]
		known = known && (logged != "" || p.passes%rereadPasses != 0)
	}
	p.mu.Unlock()
	if !known && (!p.Watching || p.logsRead.Add(1) <= logsPerPass) {
		var err error
		logged, err = p.logs.RegisteredName(ctx, pod)
		known = logged != "" || err == nil && s.Now.Sub(pod.RunningSince()) > facts.DownTime
	}
	if known {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.logged[key] = logged
	}
	return logged
}
