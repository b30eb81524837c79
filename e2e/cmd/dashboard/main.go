// Command dashboard prints the chart's Grafana dashboard. `make manifests` writes it to the chart.
package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"

	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/prometheus"
	"github.com/grafana/grafana-foundation-sdk/go/stat"
	"github.com/grafana/grafana-foundation-sdk/go/table"
	"github.com/grafana/grafana-foundation-sdk/go/timeseries"
	"github.com/grafana/grafana-foundation-sdk/go/units"
)

func main() {
	if err := write(os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

var datasource = common.DataSourceRef{Type: new("prometheus"), Uid: new("${datasource}")}

const (
	// For a moment after a change of leader, two replicas have the same finding.
	findings   = `max by (namespace, kind, name, rule, action) (runnergate_finding%s)`
	exceptions = `max by (namespace, rule) (runnergate_exceptions)`
	lastScan   = `runnergate_watch_last_success_timestamp_seconds`
)

// count is 0 only while scans are finishing. With no watcher it has no data, which must not look like no findings.
func count(total string) string { return total + " or 0 * max(" + lastScan + ")" }

func countFindings(actions string) string {
	return count("count(" + fmt.Sprintf(findings, `{action=~"`+actions+`"}`) + ")")
}

func rate(metric, by string) string {
	return "sum by (" + by + ") (rate(" + metric + "[$__rate_interval]))"
}

func write(w io.Writer) error {
	//nolint:staticcheck // Grafana before version 12 reads only this format.
	built, err := dashboard.NewDashboardBuilder("runnergate").Uid("runnergate").Tags([]string{"runnergate"}).
		Refresh("1m").Time("now-24h", "now").
		WithVariable(dashboard.NewDatasourceVariableBuilder("datasource").Label("Data source").Type("prometheus")).
		WithPanel(number("Broken", countFindings("report")).Thresholds(steps("green", 1, "red")).
			Description("Findings about runners that do not work, and about stranded volumes.")).
		WithPanel(number("Would be refused", countFindings("deny")).Thresholds(steps("green", 1, "red")).
			Description("Findings for which a new object would be refused in an enforce namespace.")).
		WithPanel(number("Advice", countFindings("warn|mutate")).Thresholds(steps("green", 1, "yellow"))).
		WithPanel(number("Exceptions", count("sum("+exceptions+")")).Thresholds(steps("green", 1, "blue"))).
		WithPanel(number("Since the last scan", "time() - max("+lastScan+")").
			Unit(units.Seconds).Thresholds(steps("green", 3600, "red"))).
		WithPanel(number("Certificate expires in", "min(runnergate_certificate_expiry_timestamp_seconds) - time()").
			Unit(units.Seconds).Thresholds(steps("red", 7*24*3600, "green"))).
		WithPanel(list("Findings", fmt.Sprintf(findings, ""), "Time", "Value").Span(16).
			Description("Run runnergate scan -A for the causes and remedies.")).
		WithPanel(list("Exceptions by rule", exceptions, "Time").Span(8).
			Description("Run runnergate scan -A for the objects and reasons.")).
		WithPanel(graph("Findings by rule", "count by (rule) ("+fmt.Sprintf(findings, "")+")", "{{rule}}")).
		WithPanel(graph("Reviews", rate("runnergate_admissions_total", "result"), "{{result}}").
			Unit(units.RequestsPerSecond)).
		WithPanel(graph("Findings at admission", rate("runnergate_findings_total", "rule, action, mode"),
			"{{rule}} {{action}} ({{mode}})").Unit(units.RequestsPerSecond)).
		WithPanel(graph("Forge requests", rate("runnergate_forge_requests_total", "forge, result"),
			"{{forge}} {{result}}").Unit(units.RequestsPerSecond)).
		Build()
	if err != nil {
		return err
	}
	for i, p := range built.Panels {
		p.Panel.Id = new(uint32(i + 1))
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(built)
}

func query(expr string) *prometheus.DataqueryBuilder {
	return prometheus.NewDataqueryBuilder().RefId("A").Datasource(datasource).Expr(expr)
}

func steps(below string, from float64, above string) *dashboard.ThresholdsConfigBuilder {
	return dashboard.NewThresholdsConfigBuilder().Mode(dashboard.ThresholdsModeAbsolute).
		Steps([]dashboard.Threshold{{Color: below}, {Value: &from, Color: above}})
}

func number(title, expr string) *stat.PanelBuilder {
	return stat.NewPanelBuilder().Title(title).Datasource(datasource).Span(4).Height(4).
		ReduceOptions(common.NewReduceDataOptionsBuilder().Calcs([]string{"lastNotNull"})).
		WithTarget(query(expr).Instant())
}

func list(title, expr string, hiddenColumns ...string) *table.PanelBuilder {
	organize := struct {
		Exclude map[string]bool `json:"excludeByName"`
	}{map[string]bool{}}
	for _, column := range hiddenColumns {
		organize.Exclude[column] = true
	}
	return table.NewPanelBuilder().Title(title).Datasource(datasource).Height(10).
		WithTarget(query(expr).Instant().Format(prometheus.PromQueryFormatTable)).
		WithTransformation(dashboard.DataTransformerConfig{Id: "organize", Options: organize})
}

func graph(title, expr, legend string) *timeseries.PanelBuilder {
	return timeseries.NewPanelBuilder().Title(title).Datasource(datasource).Span(12).Height(8).Min(0).
		WithTarget(query(expr).Range().LegendFormat(legend))
}
