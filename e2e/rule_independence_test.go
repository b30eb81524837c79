package e2e_test

import (
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"runnergate.io/runnergate/internal/config"
)

// configWithOnly returns the flag for a copy of the configuration in which every other rule is off.
func (ns space) configWithOnly(ids ...string) string {
	cfg := ns.Config
	cfg.Rules = map[string]config.Override{}
	rules := strings.TrimSpace(ns.Run(ns.t.Context(), "", ns.Binary, "explain").Stdout)
	for _, line := range strings.Split(rules, "\n")[1:] {
		if id := strings.Fields(line)[0]; !slices.Contains(ids, id) {
			cfg.Rules[id] = config.Off
		}
	}
	text, err := yaml.Marshal(cfg)
	require.NoError(ns.t, err)
	file, err := ns.WriteFile(ns.name+"-"+strings.Join(ids, "-")+".yaml", string(text))
	require.NoError(ns.t, err)
	return "--config=" + file
}

func TestScanReadsOnlyWhatTheRulesThatAreOnNeed(t *testing.T) {
	t.Parallel()
	ns := shared(t).namespace(t, "ci", unlabelled)
	ns.createAll(giteaRunner("runner", "acme/widgets").deployment())
	ns.setStatus(ns.pod("runner"), crashedWith(""))
	asAdministrator, requests := ns.scanAs("")
	readsOf := func(ids ...string) (resources []string) {
		before := len(requests())
		ns.scanJSON(asAdministrator, ns.configWithOnly(ids...))
		for _, r := range requests()[before:] {
			if name := path.Base(r.URL.Path); name == "log" || strings.HasPrefix(name, "persistent") {
				resources = append(resources, name)
			}
		}
		return resources
	}
	assert.Empty(t, readsOf("token-literal"))
	assert.Equal(t, []string{"log"}, readsOf("token-rejected"))
	assert.Equal(t, []string{"persistentvolumeclaims", "log"}, readsOf("rollout-stalled"), "its advice names the cause")
	assert.Equal(t, []string{"persistentvolumes", "persistentvolumeclaims"}, readsOf("volume-stranded"))
}
