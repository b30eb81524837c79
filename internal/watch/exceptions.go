package watch

import (
	"github.com/prometheus/client_golang/prometheus"

	"runnergate.io/runnergate/internal/policy"
)

type exceptionKey struct{ rule, namespace string }

// exceptionGauge counts the exceptions that the last scan found.
type exceptionGauge struct {
	*prometheus.GaugeVec
	counts map[exceptionKey]int
}

func newExceptionGauge() *exceptionGauge {
	return &exceptionGauge{GaugeVec: prometheus.NewGaugeVec(prometheus.GaugeOpts{
		Name: "runnergate_exceptions",
		Help: "How many runnergate.io/ignore annotations switch a rule off in a namespace.",
	}, []string{"rule", "namespace"})}
}

// update does not reset the gauge, so that a scrape never sees it half filled.
func (g *exceptionGauge) update(evaluations []policy.Evaluation) {
	counts := map[exceptionKey]int{}
	for _, e := range evaluations {
		for _, exception := range e.Subject.Exceptions {
			counts[exceptionKey{exception.Rule, e.Subject.Reference().Namespace}]++
		}
	}
	for key, count := range counts {
		g.WithLabelValues(key.rule, key.namespace).Set(float64(count))
	}
	for key := range g.counts {
		if counts[key] == 0 {
			g.DeleteLabelValues(key.rule, key.namespace)
		}
	}
	g.counts = counts
}
