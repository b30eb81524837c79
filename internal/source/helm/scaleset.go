package helm

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"

	"runnergate.io/runnergate/internal/object"
)

const scaleSetChart = "gha-runner-scale-set"

// offlineDefaults let a local copy of ARC's chart render. It would otherwise look for its controller in a cluster.
func (r Release) offlineDefaults() Values {
	controller := map[string]any{"controllerServiceAccount": map[string]any{"name": "arc", "namespace": "arc"}}
	if r.Chart.Directory == "" {
		return nil
	}
	metadata, defaults := ReadMetadata(r.Chart.Directory), Values{}
	if strings.HasPrefix(metadata.Name, scaleSetChart) {
		return controller
	}
	for _, d := range metadata.Dependencies {
		if d.Name == scaleSetChart {
			defaults[cmp.Or(d.Alias, d.Name)] = controller
		}
	}
	return defaults
}

// isScaleSet reports whether the release is of ARC's scale-set chart. If the chart's source is not in the input, its
// name is only that of a reference, and the values decide.
func (r Release) isScaleSet() bool {
	return r.Chart.Directory == "" &&
		(r.Chart.Name == scaleSetChart || r.Chart.Repository == "" && r.Values["githubConfigUrl"] != nil)
}

// scaleSetDefaults are those of the chart's values.yaml.
var scaleSetDefaults = Values{"template": map[string]any{"spec": map[string]any{
	"restartPolicy": "Never",
	"containers": []any{map[string]any{
		"name": "runner", "image": "ghcr.io/actions/actions-runner:latest", "command": []any{"/home/runner/run.sh"},
	}},
}}}

// scaleSet returns the AutoscalingRunnerSet without the chart, whose values are that object's spec. It lacks what
// containerMode adds, a native Docker sidecar and scratch volumes, in which no rule finds fault.
func (r Release) scaleSet() (Manifest, error) {
	spec := scaleSetDefaults.Merge(r.Values)
	url := strings.TrimSuffix(spec.Text("githubConfigUrl"), "/")
	if url == "" {
		return Manifest{}, errors.New("its values have no githubConfigUrl")
	}
	name := strings.ReplaceAll(cmp.Or(spec.Text("runnerScaleSetName"), r.Name), "_", "-")
	spec["githubConfigUrl"] = url
	spec["githubConfigSecret"] = cmp.Or(spec.Text("githubConfigSecret"), name+"-gha-rs-github-secret")
	text, err := json.Marshal(Values{
		"apiVersion": object.ScaleSetGroup + "/v1alpha1",
		"kind":       object.KindScaleSet,
		"metadata": Values{
			"name":        name,
			"namespace":   cmp.Or(spec.Text("namespaceOverride"), r.Namespace),
			"labels":      spec.Section("labels").Merge(Values{"actions.github.com/scale-set-name": name}),
			"annotations": spec.Section("annotations").Merge(nil),
		},
		"spec": spec,
	})
	return Manifest{Text: text, FromValues: true}, err
}
