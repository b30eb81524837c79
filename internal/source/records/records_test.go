package records

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/fake"

	"runnergate.io/runnergate/internal/config"
	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/forge"
	"runnergate.io/runnergate/internal/object"
	"runnergate.io/runnergate/internal/runner"
	"runnergate.io/runnergate/internal/scope"
)

// These tests choose what fails, and when. TestForgeRecords in e2e has the same matching on real Gitea.

const (
	commonName    = "runner-0"
	generatedName = "runner-5d8f7c9b4-x7k2p"
)

var errNoRight = forge.Errorf(forge.NotAllowed, "to list runners, the credential needs read:repository")

// world is one runner, and lists that answer as Gitea's do.
type world struct {
	Source
	t       *testing.T
	config  *config.Config
	records map[string][]scope.Record // by scope
	fails   map[string]error          // by scope or pattern
	lists   map[string]int
	lastID  int64
	elapsed time.Duration
	// The pod's log lacks the start-up line if silent is set, and ends with cause.
	silent       bool
	cause        facts.Cause
	earlierScope bool
}

func newWorld(t *testing.T, grants ...string) *world {
	cfg, err := config.Config{}.WithForges([]config.Forge{{
		Name: "home", Type: scope.Gitea, URL: "https://forge.example.com", TokenFile: "token",
		Grants: []config.Grant{{Namespaces: []string{"ci"}, Scopes: grants}},
	}})
	require.NoError(t, err)
	w := &world{
		t: t, config: cfg, fails: map[string]error{}, lists: map[string]int{},
		records: map[string][]scope.Record{"acme": nil, "acme/a": nil, "acme/b": nil},
	}
	w.Source = Source{Forges: w, Store: &Store{}}
	return w
}

func (w *world) info(name string) scope.Info {
	s, err := scope.Parse(name)
	require.NoError(w.t, err)
	return scope.Info{Canonical: s}
}

func (w *world) register(in, name string, status scope.RunnerStatus) {
	w.lastID++
	record := scope.Record{ID: w.lastID, Name: name, Status: status}
	if w.records["@instance"] = append(w.records["@instance"], record); in != "@instance" {
		record.Scope = w.info(in).Ref()
		w.records[in] = append(w.records[in], record)
	}
}

func (w *world) Records(_ context.Context, _ string, of scope.Info) ([]scope.Record, error) {
	name := of.Canonical.String()
	if w.lists[name]++; w.fails[name] != nil {
		return nil, w.fails[name]
	}
	return w.records[name], nil
}

func (w *world) RegisteredName(_ context.Context, pod *facts.Pod) (string, error) {
	if w.silent {
		return "", nil
	}
	return pod.Reference.Name, nil
}

func (w *world) LastCause(context.Context, *facts.Pod) (facts.Cause, error) {
	return w.cause, w.fails["log"]
}

func (*world) Jobs(context.Context, string, scope.Info) ([]scope.Job, error) { return nil, nil }

func (w *world) Scopes(_ context.Context, _ string, p scope.Pattern, _ forge.Cursor) (page forge.Page, _ error) {
	if err := w.fails["list "+p.String()]; err != nil {
		return page, err
	}
	for _, name := range slices.Sorted(maps.Keys(w.records)) {
		if p.Matches(w.info(name).Canonical) {
			page.Scopes = append(page.Scopes, w.info(name))
		}
	}
	return page, nil
}

// pass reads the records of a runner with one running pod. It declares a scope unless that is empty.
func (w *world) pass(declared, podName string) (*facts.Subject, error) {
	kind, annotations := object.KindDeployment, ""
	if podName == commonName {
		kind = object.KindStatefulSet
	}
	if declared != "" {
		annotations = fmt.Sprintf("%q: %q", object.ScopeAnnotation, declared)
	}
	var o object.Object
	require.NoError(w.t, json.Unmarshal(fmt.Appendf(nil, `{"apiVersion": "apps/v1", "kind": %q,
		"metadata": {"namespace": "ci", "name": "runner", "uid": "1"}, "spec": {"template": {
		"metadata": {"annotations": {%s}}, "spec": {"containers": [{"name": "r", "image": "gitea/act_runner"}]}}}}`,
		kind, annotations), &o))
	pod := &facts.Pod{Reference: corev1.ObjectReference{Name: podName, UID: types.UID(podName)}, Started: true}
	pod.EarlierScope = w.earlierScope
	require.NoError(w.t, json.Unmarshal([]byte(`[{"state": {"running": {"startedAt": "2020-01-01T00:00:00Z"}}}]`),
		&pod.Containers))
	s := &facts.Subject{Workload: runner.Read(&o), Config: w.config, Now: time.Now().Add(w.elapsed)}
	s.Binding, s.Pods = facts.Bind(s.Workload, w.config.Directory), []*facts.Pod{pod}

	ctx, subjects := w.t.Context(), []*facts.Subject{s}
	lookup := func(_ context.Context, t scope.Target) (scope.Info, error) { return w.info(t.Scope.String()), nil }
	p := w.Begin(ctx, subjects, lookup, w)
	defer func() { require.NoError(w.t, p.End(ctx, subjects)) }()
	if s.CanLearn() {
		if err := p.Place(ctx, s); err != nil || !s.Binding.Granted {
			return s, err
		}
	}
	s.Answer = &facts.Answer{Info: w.info(s.Binding.Scope.String())}
	pod.Cause = w.cause // the policy gathers it only after the scope
	unknown := p.AddRecords(ctx, s)
	return s, cmp.Or(p.AddStale(ctx, s), p.AddElsewhere(ctx, s), unknown)
}

func (w *world) watch() {
	stored := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "own", Name: ConfigMapName, UID: "1"}}
	w.Watching, w.Store = true, &Store{ConfigMaps: fake.NewClientset(stored).CoreV1().ConfigMaps("own")}
}

func TestAnOfflineRecordPlacesARunnerOnlyWithMoreEvidence(t *testing.T) {
	for _, c := range []struct {
		name       string
		status     scope.RunnerStatus
		holdsToken bool
		want       string
	}{
		{commonName, scope.Offline, false, ""},
		{commonName, scope.Offline, true, "acme/a"},
		{commonName, scope.Online, false, "acme/a"},
		{generatedName, scope.Offline, false, "acme/a"},
	} {
		w := newWorld(t, "acme/*")
		w.HoldsToken = func(context.Context, *facts.Subject, scope.Target) bool { return c.holdsToken }
		w.register("acme/a", c.name, c.status)
		s, err := w.pass("", c.name)
		assert.Equal(t, c.want, s.Binding.Scope.String(), c)
		assert.Equal(t, c.want == "", err != nil, "%v: %v", c, err)
	}
}

func TestARunnerThatIsNotFoundIsNotCountedAsChecked(t *testing.T) {
	w := newWorld(t, "acme/*")
	_, err := w.pass("", generatedName)
	require.ErrorContains(t, err, "not found")
	assert.Empty(t, forge.CauseOf(err), "every scope was read")
}

func TestASkippedScopeIsTheReasonForNotFindingARunner(t *testing.T) {
	for _, failing := range []string{"acme/b", "list acme/*"} {
		for _, declared := range []string{"", "acme/a"} {
			w := newWorld(t, "acme/*")
			w.register("acme/b", generatedName, scope.Online)
			w.fails[failing] = errNoRight
			_, err := w.pass(declared, generatedName)
			assert.ErrorIs(t, err, errNoRight, "%s fails, and %q is declared", failing, declared)
		}
	}
}

func TestAScopeThatKeepsFailingMayHoldARunnerOfTheSameName(t *testing.T) {
	for name, want := range map[string]string{commonName: "", generatedName: "acme/a"} {
		w := newWorld(t, "acme/*")
		w.watch()
		w.register("acme/a", name, scope.Online)
		w.fails["acme/b"] = forge.ErrTimeout
		for range maxFailures - 1 {
			_, err := w.pass("", name)
			require.ErrorIs(t, err, forge.ErrTimeout)
		}
		s, err := w.pass("", name)
		assert.Equal(t, want, s.Binding.Scope.String())
		assert.Equal(t, want == "", forge.CauseOf(err) == forge.Timeout, err)
	}
}

func TestARunnerThatDeclaresTheInstanceIsFoundBelowIt(t *testing.T) {
	for in, want := range map[string]string{"acme": "acme", "acme/a": "acme/a", "acme/b": "", "@instance": ""} {
		w := newWorld(t, "@instance", "acme", "acme/a")
		w.register("acme/a", "another", scope.Online)
		w.register(in, commonName, scope.Online)
		s, err := w.pass("@instance", commonName)
		require.NoError(t, err)
		assert.Equal(t, want, s.Elsewhere.String(), in)
		assert.Zero(t, w.lists["acme/b"], "it is not granted")
	}
}

func TestAnEarlierRecordBelowTheInstanceIsNoMismatch(t *testing.T) {
	w := newWorld(t, "@instance", "acme/*")
	w.register("acme/a", commonName, scope.Offline)
	s, err := w.pass("@instance", commonName)
	require.NoError(t, err)
	assert.Zero(t, s.Elsewhere)

	w.register("@instance", commonName, scope.Online)
	s, err = w.pass("@instance", commonName)
	require.NoError(t, err)
	assert.Zero(t, s.Elsewhere)
}

func TestTheWatcherSearchesBelowTheInstanceOnlyForNewRecords(t *testing.T) {
	for _, declared := range []string{"@instance", ""} {
		w := newWorld(t, "@instance", "*", "*/*")
		w.watch()
		w.register("@instance", generatedName, scope.Online)
		for range 3 {
			s, err := w.pass(declared, generatedName)
			require.NoError(t, err)
			require.Equal(t, "@instance", s.Binding.Scope.String())
			w.elapsed += 2 * maxDelay
		}
		assert.Equal(t, 1, w.lists["acme/b"])

		next := strings.Replace(generatedName, "x7k2p", "b4n9q", 1)
		w.register("acme/a", next, scope.Online)
		s, err := w.pass(declared, next)
		require.NoError(t, err)
		if declared == "" {
			assert.Equal(t, "acme/a", s.Binding.Scope.String())
		} else {
			assert.Equal(t, "acme/a", s.Elsewhere.String())
		}
	}
}

func TestAConnectedRecordWithACommonNameNeedsTheLogToAgree(t *testing.T) {
	for _, c := range []struct {
		name    string
		silent  bool
		cause   facts.Cause
		matches bool
	}{
		{commonName, false, facts.NoCause, true},
		{commonName, true, facts.NoCause, false},
		{commonName, true, facts.RanJob, true},
		{commonName, false, facts.DeadIdentity, false},
		{commonName, false, facts.RejectedToken, false},
		{generatedName, true, facts.DeadIdentity, true},
	} {
		for _, declared := range []string{"", "acme/a", "acme/b", "@instance"} {
			w := newWorld(t, "@instance", "acme/*")
			w.silent, w.cause = c.silent, c.cause
			w.register("acme/b", c.name, scope.Online)
			s, err := w.pass(declared, c.name)
			matched := s.ForgeStatus() == scope.Online || !s.Elsewhere.IsZero() || s.Binding.Learned
			assert.Equal(t, c.matches, matched, "%+v declaring %q", c, declared)
			assert.Equal(t, c.matches, err == nil, "%+v declaring %q: %v", c, declared, err)
		}
	}
}

func TestAnUnreadLogPlacesNoRunnerWithACommonName(t *testing.T) {
	w := newWorld(t, "@instance", "acme/*")
	w.fails["log"] = assert.AnError
	w.register("acme/a", commonName, scope.Online)
	s, err := w.pass("", commonName)
	require.ErrorIs(t, err, errUnproved)
	assert.Zero(t, s.Binding.Scope)

	s, err = w.pass("@instance", commonName)
	require.ErrorIs(t, err, errUnproved, "it may be registered below the scope that it declares")
	assert.Zero(t, s.Elsewhere)
}

func TestTheWatcherPlacesARunnerThatRegistersLate(t *testing.T) {
	w := newWorld(t, "acme/*")
	w.watch()
	w.register("acme/a", commonName, scope.Online)
	w.silent = true
	s, err := w.pass("", commonName)
	require.ErrorIs(t, err, errUnproved)
	w.silent = false
	for range rereadPasses {
		s, err = w.pass("", commonName)
	}
	require.NoError(t, err)
	assert.Equal(t, "acme/a", s.Binding.Scope.String())
}

func TestAPodOfAnEarlierScopeIsNotJudgedAgainstTheNewOne(t *testing.T) {
	w := newWorld(t, "@instance", "acme/*")
	w.earlierScope = true
	w.register("acme/a", generatedName, scope.Online)
	for declared, want := range map[string]scope.RunnerStatus{"acme/b": "", "acme/a": "online", "@instance": "online"} {
		s, err := w.pass(declared, generatedName)
		assert.Equal(t, want, s.ForgeStatus(), declared)
		assert.Equal(t, want == "", err != nil, "what is not judged is named")
		assert.Zero(t, s.Elsewhere, declared)
	}
}
