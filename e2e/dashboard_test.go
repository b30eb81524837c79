package e2e_test

import (
	"encoding/json"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/api"
	prometheus "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"runnergate.io/runnergate/e2e/chart"
	"runnergate.io/runnergate/internal/testbed/process"
	"runnergate.io/runnergate/internal/testbed/tools"
)

// startPrometheus runs a real Prometheus that scrapes one address every second.
func startPrometheus(t *testing.T, target string) prometheus.API {
	t.Helper()
	program, err := tools.Path("prometheus")
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	address, dir := listener.Addr().String(), t.TempDir()
	require.NoError(t, listener.Close())
	settings := filepath.Join(dir, "prometheus.yaml")
	require.NoError(t, os.WriteFile(settings, []byte(`scrape_configs: [{job_name: runnergate, scrape_interval: 1s, `+
		`honor_labels: true, static_configs: [{targets: ["`+target+`"]}]}]`), 0o600))
	server, err := process.Start(filepath.Join(dir, "log"), program,
		"--config.file="+settings, "--storage.tsdb.path="+filepath.Join(dir, "data"), "--web.listen-address="+address)
	require.NoError(t, err)
	t.Cleanup(server.Kill)
	connection, err := api.NewClient(api.Config{Address: "http://" + address})
	require.NoError(t, err)
	return prometheus.NewAPI(connection)
}

type dashboardPanel struct {
	Title, Type string
	Targets     []struct{ Expr string }
}

func dashboardPanels(t *testing.T) []dashboardPanel {
	t.Helper()
	text, err := chart.Render("dashboard: {enabled: true}", "--show-only=templates/dashboard.yaml")
	require.NoError(t, err)
	var configMap corev1.ConfigMap
	require.NoError(t, yaml.Unmarshal([]byte(text), &configMap))
	assert.Equal(t, "1", configMap.Labels["grafana_dashboard"])
	var dashboard struct{ Panels []dashboardPanel }
	require.NoError(t, json.Unmarshal([]byte(configMap.Data["runnergate.json"]), &dashboard))
	require.NotEmpty(t, dashboard.Panels)
	return dashboard.Panels
}

func TestEachQueryOfTheDashboardFindsWhatTheServerExports(t *testing.T) {
	ns := watchedStack(t).namespace(t, "ci", unlabelled).watchedIn(audit)
	careless := giteaRunner("careless", "acme/gone").annotated(ignoreKey, "shared-state")
	careless = careless.withEnv(corev1.EnvVar{Name: "GITEA_RUNNER_REGISTRATION_TOKEN", Value: strings.Repeat("a1", 20)})
	ns.createAll(careless.deployment())
	require.NoError(t, ns.Client.Create(t.Context(), ns.volumeOf("data", "gone")))
	server := startPrometheus(t, ns.Replicas()[0].MetricsAddress)

	for _, panel := range dashboardPanels(t) {
		require.Len(t, panel.Targets, 1, panel.Title)
		target := panel.Targets[0]
		eventually(t, func(c *assert.CollectT) {
			value, _, err := server.Query(t.Context(), strings.ReplaceAll(target.Expr, "$__rate_interval", "1m"), time.Now())
			require.NoError(c, err, panel.Title)
			series := value.(model.Vector)
			require.NotEmpty(c, series, panel.Title)
			if panel.Type == "stat" { // a count falls back on 0, which would hide a wrong name
				assert.Positive(c, float64(series[0].Value), panel.Title)
			}
			// Grouping by a label that does not exist is no error to Prometheus.
			for _, grouping := range strings.Split(target.Expr, " by (")[1:] {
				labels, _, _ := strings.Cut(grouping, ")")
				for label := range strings.SplitSeq(labels, ", ") {
					found, _, err := server.LabelValues(t.Context(), label,
						[]string{metricName.FindString(target.Expr)}, time.Time{}, time.Time{})
					require.NoError(c, err)
					assert.NotEmpty(c, found, "%s: label %s", panel.Title, label)
				}
			}
		})
	}
}

var metricName = regexp.MustCompile(`runnergate_\w+`)
