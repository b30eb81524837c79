package watch

import (
	corev1 "k8s.io/api/core/v1"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/report"
	"runnergate.io/runnergate/internal/rule"
	"runnergate.io/runnergate/internal/scan"
)

// objectKey leaves out the uid, as the gauge's labels do.
type objectKey struct{ namespace, kind, name string }

func keyOf(o corev1.ObjectReference) objectKey { return objectKey{o.Namespace, o.Kind, o.Name} }

type findingKey struct {
	rule string
	objectKey
}

// openFinding has its action outside the key, so that a finding whose action changes stays one finding.
type openFinding struct {
	about  corev1.ObjectReference
	action rule.Action
	// announced is set once its Warning Event has been sent.
	announced bool
	// withoutRecords is set if it was last found without the forge's records, so that it can end without them too.
	withoutRecords bool
}

// ledger remembers the findings that have begun and not ended.
type ledger struct {
	Options
	open map[findingKey]openFinding
	// ended has the findings whose Normal Event is still to be sent.
	ended map[findingKey]corev1.ObjectReference
}

func newLedger(options Options) *ledger {
	return &ledger{
		Options: options,
		open:    map[findingKey]openFinding{},
		ended:   map[findingKey]corev1.ObjectReference{},
	}
}

// update begins and ends findings, and returns those that have had no Event yet.
// One whose result is unknown stays as it was.
func (l *ledger) update(scanned *scan.Result) (unannounced []*rule.Finding) {
	lasting := make(map[findingKey]bool, len(l.open))
	for _, e := range scanned.Evaluations {
		about := keyOf(e.Subject.Reference())
		for _, result := range e.Results {
			key := findingKey{result.Rule.ID, about}
			switch earlier, isOpen := l.open[key]; {
			case result.Outcome == rule.Fail:
				f := report.Worst(result.Findings)
				if lasting[key] = true; !l.record(key, f, e.Subject).announced {
					unannounced = append(unannounced, f)
				}
			case result.Outcome == rule.Unknown && isOpen && (!earlier.withoutRecords || !result.LacksOnlyRecords()):
				lasting[key] = true
			}
		}
	}
	l.end(lasting, scanned)
	return unannounced
}

// record begins a finding, unless it is open for the same object with the same action.
func (l *ledger) record(key findingKey, f *rule.Finding, s *facts.Subject) openFinding {
	open, isOpen := l.open[key]
	if !isOpen || open.about.UID != f.Object.UID || open.action != f.Action {
		open = openFinding{about: f.Object, action: f.Action}
		delete(l.ended, key)
		l.Log.Info("finding", "rule", f.Rule, "kind", key.kind, "namespace", key.namespace, "name", key.name,
			"action", f.Action, "message", f.Message, "remedy", f.Remedy)
	}
	// If some pod has a status on the forge, the records were read in part, and the finding may rest on them.
	open.withoutRecords = s.Lacks(facts.Records) && s.ForgeStatus() == ""
	l.open[key] = open
	return open
}

// end ends the findings that do not last, unless their kind could not be listed.
func (l *ledger) end(lasting map[findingKey]bool, scanned *scan.Result) {
	for key, f := range l.open {
		if lasting[key] || scanned.Forbidden(key.kind) {
			continue
		}
		if delete(l.open, key); f.announced {
			l.ended[key] = f.about
		}
		l.Log.Info("finding ended", "rule", key.rule, "kind", key.kind, "namespace", key.namespace, "name", key.name)
	}
}

// series returns one for each open finding.
func (l *ledger) series() []series {
	all := make([]series, 0, len(l.open))
	for key, f := range l.open {
		all = append(all, series{[]string{key.rule, key.namespace, key.kind, key.name, string(f.action)}, 1})
	}
	return all
}
