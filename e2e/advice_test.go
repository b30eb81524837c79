package e2e_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	goyaml "go.yaml.in/yaml/v3"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"runnergate.io/runnergate/internal/config"
)

// TestFollowingAnyAdviceIsSafe runs every command and applies every snippet that scan or check prints for the
// situations in testdata. Each alternative gets a fresh copy of its situation.
func TestFollowingAnyAdviceIsSafe(t *testing.T) {
	t.Parallel()
	s := shared(t)
	expectedRule := map[string]string{}
	for _, rule := range s.ruleIDs(t) {
		if recordRuleTests[rule] == nil { // the others need records on the forge, and print no command
			expectedRule["rules/"+rule+".yaml"] = rule
		}
	}
	for _, pattern := range []string{"harm/*.yaml", "advice/*.yaml", "live/*.yaml"} {
		files, err := fs.Glob(os.DirFS("testdata"), pattern)
		require.NoError(t, err)
		for _, file := range files {
			expectedRule[file] = ""
		}
	}
	for file, rule := range expectedRule {
		t.Run(strings.TrimSuffix(file, ".yaml"), func(t *testing.T) {
			t.Parallel()
			s.followAllAdvice(t, file, rule)
		})
	}
}

func (s stack) followAllAdvice(t *testing.T, file, rule string) {
	original := s.newSituation(t, file)
	findings := original.awaitFindings(func(f advisedFinding) bool { return f.Rule == rule }, rule != "")
	for i, finding := range findings {
		if slices.ContainsFunc(findings[:i], func(f advisedFinding) bool { return f.scanFinding == finding.scanFinding }) {
			continue // scan and check give the same advice
		}
		for _, step := range remedySteps(finding.Remedy) {
			if step.readOnly() {
				assert.NoError(t, s.Shell(t.Context(), strings.Join(step.commands, "\n")).Err, finding.Remedy)
			}
		}
		for n := range alternatives(finding.Remedy) {
			t.Run(fmt.Sprint(original.identify(finding), " ", n+1), func(t *testing.T) {
				s.newSituation(t, file).followAdvice(original.identify(finding), n)
			})
		}
	}
}

// situation is a file of testdata in a namespace of its own, beside an unrelated workload.
type situation struct {
	space
	objects    []*unstructured.Unstructured // as they would be in Git
	configFile string
}

type advisedFinding struct {
	scanFinding
	caller string
}

func (s stack) newSituation(t *testing.T, file string) *situation {
	t.Helper()
	ns, manifest := s.namespaceFor(t, file, unlabelled)
	objects := slices.Concat(ns.replay(checkoutFile(t, "e2e/testdata/bystanders.yaml")), ns.replay(manifest))
	return &situation{space: ns, objects: objects, configFile: s.ConfigFile}
}

// identify names a finding in the same way in each copy of a situation.
func (s *situation) identify(f advisedFinding) string {
	return strings.Join([]string{f.caller, f.Rule, f.Kind, strings.ReplaceAll(f.Name, s.name, "NAMESPACE")}, " ")
}

func (s *situation) findings(c require.TestingT) (all []advisedFinding) {
	var manifest strings.Builder
	for _, object := range s.objects {
		text, err := yaml.Marshal(object)
		require.NoError(c, err)
		manifest.WriteString("---\n" + string(text))
	}
	for _, args := range [][]string{{"scan"}, {"check", "--cluster", "-f", "-"}} {
		result := s.Run(s.t.Context(), manifest.String(), s.Binary,
			append(args, "-n", s.name, "--config", s.configFile, "-o", "json")...)
		var report struct{ Findings []scanFinding }
		require.NoError(c, json.Unmarshal([]byte(result.Stdout), &report), result.Stderr)
		for _, f := range report.Findings {
			all = append(all, advisedFinding{f, args[0]})
		}
	}
	return all
}

// awaitFindings returns all findings. If one is required, it waits for the controllers to bring that about.
func (s *situation) awaitFindings(wanted func(advisedFinding) bool, required bool) (all []advisedFinding) {
	s.t.Helper()
	eventually(s.t, func(c *assert.CollectT) {
		all = s.findings(c)
		assert.True(c, !required || slices.ContainsFunc(all, wanted), "a finding is missing from %+v", all)
	})
	return all
}

func (s *situation) followAdvice(id string, alternative int) {
	isTarget := func(f advisedFinding) bool { return s.identify(f) == id }
	before := s.awaitFindings(isTarget, true)
	finding := before[slices.IndexFunc(before, isTarget)]
	s.t.Log(finding.Message + "\n" + finding.Remedy)
	require.Less(s.t, alternative, len(alternatives(finding.Remedy)))
	for _, step := range alternatives(finding.Remedy)[alternative] {
		switch {
		case step.snippet == "":
			s.runCommands(step.commands)
		case strings.HasPrefix(strings.TrimSpace(step.snippet), "grants:"):
			s.addGrants(step)
		default:
			s.applySnippet(finding.scanFinding, step)
		}
	}

	// What was deleted is taken out of Git too.
	s.objects = slices.DeleteFunc(s.objects, func(object *unstructured.Unstructured) bool {
		gone := !notApplied(object) && s.isGone(object)
		assert.False(s.t, gone && isBystander(object, finding.scanFinding), "%s %s was deleted", object.GetKind(),
			object.GetName())
		return gone
	})
	var after []advisedFinding
	require.EventuallyWithT(s.t, func(c *assert.CollectT) {
		after = s.findings(c)
		assert.False(c, slices.ContainsFunc(after, isTarget), "the finding remains: %+v", after)
	}, settleTimeout, time.Second)
	for _, f := range after {
		known := slices.ContainsFunc(before, func(old advisedFinding) bool { return s.identify(old) == s.identify(f) })
		assert.True(s.t, known || f.Action == "mutate", "the advice caused a new finding: %+v", f)
	}
}

func (s *situation) runCommands(commands []string) {
	for _, command := range commands {
		if verbOf(command) == "exec" { // no container runs here, so only its pod can be checked
			command = regexp.MustCompile(`exec (\S+).*`).ReplaceAllString(command, "get pod $1")
		}
		require.NoError(s.t, s.Shell(s.t.Context(), command).Err)
	}
}

func (s *situation) isGone(object *unstructured.Unstructured) bool {
	live := object.DeepCopy()
	err := s.Client.Get(s.t.Context(), client.ObjectKeyFromObject(object), live)
	require.NoError(s.t, client.IgnoreNotFound(err))
	return apierrors.IsNotFound(err) || live.GetDeletionTimestamp() != nil
}

// isBystander reports whether the advice for a finding must leave an object alone. A file marks what may go with
// its runner by the annotation example.com/belongs-to.
func isBystander(object *unstructured.Unstructured, f scanFinding) bool {
	switch name := object.GetName(); {
	case object.GetKind() == f.Kind && name == f.Name,
		object.GetKind() == "PersistentVolume" && strings.Contains(f.Message, name),
		object.GetAnnotations()["example.com/belongs-to"] == f.Name,
		object.GetLabels()["actions.github.com/scale-set-name"] == f.Name:
		return false
	}
	return !slices.ContainsFunc(object.GetOwnerReferences(), func(owner metav1.OwnerReference) bool {
		return strings.HasPrefix(owner.Name, f.Name)
	})
}

// addGrants puts a snippet into a copy of the configuration, under the forge that its heading names.
func (s *situation) addGrants(step remedyStep) {
	var added config.Forge
	require.NoError(s.t, goyaml.Unmarshal([]byte(step.snippet), &added))
	edited := s.Config
	edited.Forges = slices.Clone(edited.Forges)
	i := slices.IndexFunc(edited.Forges, func(f config.Forge) bool {
		return strings.Contains(step.heading, "forge "+f.Name)
	})
	require.NotEqual(s.t, -1, i, "the advice names no forge")
	edited.Forges[i].Grants = slices.Concat(edited.Forges[i].Grants, added.Grants)
	text, err := goyaml.Marshal(edited)
	require.NoError(s.t, err)
	s.configFile, err = s.WriteFile(s.name+"-config.yaml", string(text))
	require.NoError(s.t, err)
}

var claimTemplate = regexp.MustCompile(`volumeClaimTemplates\[(\d+)\]`)

// applySnippet edits the finding's object and creates it again, since many fields cannot be updated.
func (s *situation) applySnippet(f scanFinding, step remedyStep) {
	i := slices.IndexFunc(s.objects, func(o *unstructured.Unstructured) bool {
		return o.GetKind() == f.Kind && o.GetName() == f.Name
	})
	require.NotEqual(s.t, -1, i, "the snippet is for an object that is not in the manifest")
	object := s.objects[i]
	repository := "acme/widgets"
	if strings.HasPrefix(s.name, "guest-") {
		repository = "guests/fixture"
	}
	var snippet map[string]any
	require.NoError(s.t, utilyaml.Unmarshal([]byte(strings.ReplaceAll(step.snippet, "OWNER/REPO", repository)), &snippet))

	var into any = object.Object
	if m := claimTemplate.FindStringSubmatch(step.heading); m != nil {
		n, err := strconv.Atoi(m[1])
		require.NoError(s.t, err)
		into = object.Object["spec"].(map[string]any)["volumeClaimTemplates"].([]any)[n]
	}
	mergeSnippet(into, snippet)
	if !notApplied(object) {
		s.recreate(object)
	}
}

func (s *situation) recreate(object *unstructured.Unstructured) {
	require.NoError(s.t, s.Client.Delete(s.t.Context(), object,
		client.PropagationPolicy(metav1.DeletePropagationForeground)))
	eventually(s.t, func(c *assert.CollectT) {
		assert.True(c, apierrors.IsNotFound(s.Client.Get(s.t.Context(), client.ObjectKeyFromObject(object),
			object.DeepCopy())))
	})
	s.createDocument(object)
}
