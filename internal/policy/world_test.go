package policy_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"runnergate.io/runnergate/internal/config"
	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/forge"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/policy"
	"runnergate.io/runnergate/internal/runner"
	"runnergate.io/runnergate/internal/scope"
)

const settings = `
apiVersion: runnergate.io/v1alpha1
kind: Config
preflightImage: runnergate:test
forges:
  - name: home
    type: gitea
    url: https://forge.example.com/git
    aliases: ["http://gitea.gitea.svc:3000"]
    tokenFile: unused
    grants: [{namespaces: [ci], scopes: [acme, "acme/*", "both/*"]}]
  - name: work
    type: forgejo
    url: https://work.example.com
    tokenFile: unused
    grants: [{namespaces: [ci], scopes: ["both/*"]}]
  - name: hub
    type: github
    url: https://github.com
    tokenFile: unused
    grants: [{namespaces: [ci], scopes: [acme, "acme/*"]}]
  - name: hub-two
    type: github
    url: https://github.com
    tokenFile: unused
    grants: [{namespaces: [ci], scopes: ["second/*"]}]
`

// world is the forges and the cluster, as plain data.
type world struct {
	policy.Policy
	asked     []string
	volumes   []*facts.Volume
	goneAt    time.Time // when the volumes are deleted, if ever
	apiBroken bool
	setLists  int

	users       facts.Users
	volumeReads int
	keyWrites   int
	keyError    error
}

func newWorld(t *testing.T, moreSettings string) *world {
	cfg, err := config.Parse([]byte(settings + moreSettings))
	require.NoError(t, err)
	w := &world{}
	w.Policy = policy.Policy{Config: cfg, Sources: policy.Sources{Forges: w, Claims: w, Volumes: w, Tokens: w}}
	return w
}

var errDown = errors.New("it is down")

// Lookup goes by the repository's name.
func (w *world) Lookup(_ context.Context, t scope.Target) (scope.Info, error) {
	w.asked = append(w.asked, t.Forge+":"+t.Scope.String())
	info := scope.Info{Canonical: t.Scope, Archived: t.Scope.Repo == "archived", ActionsOff: t.Scope.Repo == "idle"}
	switch t.Scope.Repo {
	case "gone":
		return scope.Info{}, scope.ErrMissing
	case "down":
		return scope.Info{}, errDown
	case "renamed":
		info.Canonical.Repo = "new-name"
	case "sold":
		info.Canonical.Owner, info.Archived = "secret-buyer", true
	}
	return info, nil
}

func (*world) Deprecation(_ context.Context, _ scope.Target, version string) (scope.Deprecation, error) {
	if cause, fails := map[string]forge.Cause{"2.403.0": forge.Refused, "2.404.0": forge.WrongType,
		"2.429.0": forge.Limited}[version]; fails {
		return scope.Deprecation{}, forge.Errorf(cause, "no dates")
	}
	days := map[string]int{"2.300.0": -1, "2.310.0": 3, "2.320.0": 60}[version]
	if days == 0 {
		return scope.Deprecation{}, errDown
	}
	return scope.Deprecation{Runtime: time.Now().AddDate(0, 0, days)}, nil
}

// AccessModes goes by the claim's name, such as ReadWriteOnce+ReadOnlyMany.
func (w *world) AccessModes(_ context.Context, _, claim string) (modes []corev1.PersistentVolumeAccessMode,
	exists bool, err error) {
	if w.apiBroken {
		return nil, false, errDown
	}
	for mode := range strings.SplitSeq(claim, "+") {
		modes = append(modes, corev1.PersistentVolumeAccessMode(mode))
	}
	return modes, claim != "absent", nil
}

func (w *world) Naming(_, claim string) []*facts.Volume {
	return slices.DeleteFunc(slices.Clone(w.volumes), func(v *facts.Volume) bool { return v.Claim.Name != claim })
}

func (w *world) Current(_ context.Context, v *facts.Volume) (*facts.Volume, error) {
	if w.volumeReads++; w.apiBroken {
		return nil, errDown
	}
	if !w.goneAt.IsZero() && !time.Now().Before(w.goneAt) {
		return nil, nil
	}
	return v, nil
}

func (*world) ClaimExists(context.Context, string, string) (bool, error) { return false, nil }

func (w *world) VacantOrdinals(_, prefix string) (names []string) {
	for _, v := range w.volumes {
		if strings.HasPrefix(v.Claim.Name, prefix) {
			names = append(names, v.Claim.Name)
		}
	}
	return names
}

func (w *world) ClaimUsers(context.Context, string, string) (facts.Users, error) {
	w.setLists++
	return w.users, nil
}

func (w *world) Ensure(context.Context, string, scope.Target) error {
	w.keyWrites++
	return w.keyError
}

func (w *world) strand(claim string, reclaim corev1.PersistentVolumeReclaimPolicy, ago time.Duration) *facts.Volume {
	v := &facts.Volume{
		Claim: types.NamespacedName{Namespace: "ci", Name: claim}, ClaimUID: "old",
		Policy: reclaim, Size: "1Gi", Phase: corev1.VolumeReleased, PhaseSince: time.Now().Add(-ago),
	}
	v.Name = fmt.Sprint("pv-", len(w.volumes))
	w.volumes = append(w.volumes, v)
	return v
}

func toJSON(t *testing.T, manifest string) []byte {
	text, err := yaml.YAMLToJSON([]byte(manifest))
	require.NoError(t, err)
	return text
}

// create is a request to the validator, in enforce mode.
func create(t *testing.T, manifest string) policy.Request {
	o := &object.Object{}
	require.NoError(t, json.Unmarshal(toJSON(t, manifest), o))
	o.Metadata.Namespace = "ci"
	return policy.Request{Workload: runner.Read(o), Stage: policy.Validating, Mode: config.Enforce}
}

func update(t *testing.T, before, after string) policy.Request {
	r := create(t, after)
	r.Change = func() (object.Change, error) { return object.Compare(toJSON(t, before), toJSON(t, after)) }
	return r
}

func mutating(r policy.Request) policy.Request {
	r.Stage = policy.Mutating
	return r
}

// outcome lists the findings, as in "deny scope-missing, warn token-literal".
func outcome(v policy.Evaluation) string {
	var each []string
	for _, f := range v.Findings() {
		each = append(each, string(f.Action)+" "+f.Rule)
	}
	return strings.Join(each, ", ")
}

const (
	giteaContainer = `{name: runner, image: "gitea/act_runner:0.2.13"}`
	widgets        = `runnergate.io/scope: acme/widgets`
	gone           = `runnergate.io/scope: acme/gone`
)

func giteaAt(url string) string {
	return `{name: runner, image: gitea/act_runner, env: [{name: GITEA_INSTANCE_URL, value: "` + url + `"}]}`
}

func githubFor(url string) string {
	return `{name: runner, image: myoung34/github-runner, env: [{name: REPO_URL, value: "` + url + `"}]}`
}

// deployment takes the pod's annotations and container, and more of its own spec.
func deployment(annotations, container, spec string) string {
	return `{apiVersion: apps/v1, kind: Deployment, metadata: {name: runner},
		spec: {template: {metadata: {annotations: {` + annotations + `}}, spec: {containers: [` + container + `]}}, ` +
		spec + `}}`
}

func pod(metadata, spec string) string {
	return `{apiVersion: v1, kind: Pod, metadata: {name: runner, ` + metadata + `}, spec: {` + spec + `}}`
}

func ownedBy(apiVersion, kind string) string {
	return `ownerReferences: [{apiVersion: ` + apiVersion + `, kind: ` + kind + `, name: owner, controller: true}]`
}
