package sandbox

import (
	"context"
	"strings"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// Labels picks the series that have at least these labels.
type Labels map[string]string

func (l Labels) match(series model.Metric) bool {
	for name, value := range l {
		if string(series[model.LabelName(name)]) != value {
			return false
		}
	}
	return true
}

// Metrics returns the replica's /metrics page.
func (r *Replica) Metrics(ctx context.Context) (string, error) {
	return Get(ctx, "http://"+r.MetricsAddress+"/metrics")
}

// Metric is Sum over every replica.
func (s *Sandbox) Metric(ctx context.Context, name string, labels Labels) (float64, error) {
	var total float64
	for _, r := range s.Replicas() {
		page, err := r.Metrics(ctx)
		if err != nil {
			return 0, err
		}
		sum, err := Sum(page, name, labels)
		if err != nil {
			return 0, err
		}
		total += sum
	}
	return total, nil
}

// Sum adds up the matching series of a counter or gauge on a metrics page.
func Sum(page, name string, labels Labels) (sum float64, err error) {
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(page))
	if err != nil || families[name] == nil {
		return 0, err
	}
	samples, err := expfmt.ExtractSamples(&expfmt.DecodeOptions{}, families[name])
	for _, sample := range samples {
		if labels.match(sample.Metric) {
			sum += float64(sample.Value)
		}
	}
	return sum, err
}
