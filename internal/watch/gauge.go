package watch

import (
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"

	"runnergate.io/runnergate/internal/policy"
)

// gauge exports the series of the last scan. They are replaced all at once, so a scrape never sees half
// of them, as it could with a prometheus.GaugeVec.
type gauge struct {
	description *prometheus.Desc
	current     atomic.Pointer[[]series]
}

type series struct {
	labels []string
	value  float64
}

func newGauge(name, help string, labels ...string) *gauge {
	g := &gauge{description: prometheus.NewDesc(name, help, labels, nil)}
	g.set(nil)
	return g
}

func (g *gauge) set(all []series) { g.current.Store(&all) }

// Describe implements prometheus.Collector.
func (g *gauge) Describe(descriptions chan<- *prometheus.Desc) { descriptions <- g.description }

// Collect implements prometheus.Collector. A label that is not UTF-8 would panic, but the API server gives none.
func (g *gauge) Collect(metrics chan<- prometheus.Metric) {
	for _, s := range *g.current.Load() {
		metrics <- prometheus.MustNewConstMetric(g.description, prometheus.GaugeValue, s.value, s.labels...)
	}
}

// exceptionSeries counts the exceptions by rule and namespace.
func exceptionSeries(evaluations []policy.Evaluation) (all []series) {
	counts := map[[2]string]float64{}
	for _, e := range evaluations {
		for _, exception := range e.Subject.Exceptions {
			counts[[2]string{exception.Rule, e.Subject.Reference().Namespace}]++
		}
	}
	for labels, count := range counts {
		all = append(all, series{labels[:], count})
	}
	return all
}
