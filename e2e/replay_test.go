package e2e_test

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"runnergate.io/runnergate/e2e/sandbox"
)

// A file in testdata describes a situation in one namespace, as YAML documents that are applied in order:
//
//   - The comment "# Namespace prefix: github" chooses the namespace's grants. The default is "ci".
//   - NAMESPACE is the namespace's name. NOW is the current time, to which NOW-10m and NOW+1h are relative.
//   - An object's status is written after the object is created.
//   - A Pod with no spec is the status of a pod that a controller makes, found by its name or labels.
//   - A Namespace gives its labels to the test's namespace.
//   - An owner reference with no uid takes that of the object that it names.
//   - The annotation example.com/log is a pod's log.
//   - An object with the annotation example.com/not-applied is in Git, but not in the cluster yet.

var (
	namespacePrefix = regexp.MustCompile(`# Namespace prefix: (\w+)`)
	relativeTime    = regexp.MustCompile(`\bNOW([+-]\w+)?\b`)
)

// namespaceFor creates a namespace for a file of testdata, and returns the file's text for that namespace.
func (s stack) namespaceFor(t *testing.T, file, mode string) (ns space, manifest string) {
	t.Helper()
	manifest, prefix := checkoutFile(t, "e2e/testdata/"+file), "ci"
	if m := namespacePrefix.FindStringSubmatch(manifest); m != nil {
		prefix = m[1]
	}
	ns = s.namespace(t, prefix, mode)
	return ns, ns.expand(manifest)
}

func (ns space) expand(manifest string) string {
	return relativeTime.ReplaceAllStringFunc(strings.ReplaceAll(manifest, "NAMESPACE", ns.name), func(text string) string {
		offset, err := time.ParseDuration(cmp.Or(strings.TrimPrefix(text, "NOW"), "0s"))
		require.NoError(ns.t, err)
		return time.Now().Add(offset).UTC().Format(time.RFC3339)
	})
}

func documents(t *testing.T, manifest string) (objects []*unstructured.Unstructured) {
	t.Helper()
	for document := range strings.SplitSeq(manifest, "\n---\n") {
		object := &unstructured.Unstructured{}
		require.NoError(t, yaml.Unmarshal([]byte(document), object), document)
		objects = append(objects, object)
	}
	return objects
}

// replay creates a situation, and returns its objects as they would be in Git.
func (ns space) replay(manifest string) (objects []*unstructured.Unstructured) {
	ns.t.Helper()
	for _, object := range documents(ns.t, manifest) {
		status := object.Object["status"]
		delete(object.Object, "status")
		switch {
		case object.GetKind() == "Namespace":
			object.SetName(ns.name)
			require.NoError(ns.t, ns.Client.Patch(ns.t.Context(), object, client.Merge))
			continue
		case object.GetKind() == "Pod" && object.Object["spec"] == nil:
			object.SetName(ns.awaitControllersPod(object).Name)
			object.SetNamespace(ns.name)
		case notApplied(object):
			object.SetNamespace(ns.name)
			objects = append(objects, object)
		default:
			ns.createDocument(object)
			objects = append(objects, object.DeepCopy())
		}
		if status != nil {
			ns.replayStatus(object, status)
		}
	}
	return objects
}

func notApplied(object client.Object) bool {
	return object.GetAnnotations()["example.com/not-applied"] != ""
}

func (ns space) createDocument(object *unstructured.Unstructured) {
	ns.t.Helper()
	if object.GetKind() != "PersistentVolume" {
		object.SetNamespace(ns.name)
	}
	owners := object.GetOwnerReferences()
	for i, reference := range owners {
		if reference.UID == "" {
			owner := &unstructured.Unstructured{}
			owner.SetAPIVersion(reference.APIVersion)
			owner.SetKind(reference.Kind)
			require.NoError(ns.t, ns.Client.Get(ns.t.Context(), ns.key(reference.Name), owner))
			owners[i].UID = owner.GetUID()
		}
	}
	object.SetOwnerReferences(owners)
	require.NoError(ns.t, ns.Client.Create(ns.t.Context(), object.DeepCopy(), client.FieldValidation("Strict")))
	if uid, _, _ := unstructured.NestedString(object.Object, "spec", "claimRef", "uid"); uid != "" {
		ns.awaitReleased(object.GetName())
	}
}

func (ns space) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: ns.name, Name: name}
}

func (ns space) awaitReleased(name string) {
	ns.t.Helper()
	eventually(ns.t, func(c *assert.CollectT) {
		var volume corev1.PersistentVolume
		require.NoError(c, ns.Client.Get(ns.t.Context(), client.ObjectKey{Name: name}, &volume))
		assert.Equal(c, corev1.VolumeReleased, volume.Status.Phase)
	})
}

// awaitControllersPod returns a pod with that name or those labels that has not been given a status yet.
func (ns space) awaitControllersPod(want client.Object) (found *corev1.Pod) {
	ns.t.Helper()
	eventually(ns.t, func(c *assert.CollectT) {
		var pods corev1.PodList
		require.NoError(c, ns.Client.List(ns.t.Context(), &pods,
			client.InNamespace(ns.name), client.MatchingLabels(want.GetLabels())))
		for _, pod := range pods.Items {
			if _, replayed := pod.Annotations[sandbox.LogAnnotation]; !replayed && pod.Name == cmp.Or(want.GetName(), pod.Name) {
				found = &pod
			}
		}
		require.NotNil(c, found, "no controller has made the pod %s %v", want.GetName(), want.GetLabels())
	})
	return found
}

func (ns space) replayStatus(object *unstructured.Unstructured, status any) {
	ns.t.Helper()
	patch, err := json.Marshal(map[string]any{"status": status})
	require.NoError(ns.t, err)
	if object.GetKind() == "Pod" {
		ns.schedule(object, !strings.Contains(string(patch), corev1.PodReasonUnschedulable))
	}
	require.NoError(ns.t, ns.Client.Status().Patch(ns.t.Context(), object, client.RawPatch(types.MergePatchType, patch)))
}

// schedule gives a pod its log, which is empty by default, and a node if one fits.
func (ns space) schedule(written client.Object, fits bool) {
	ns.t.Helper()
	var pod corev1.Pod
	require.NoError(ns.t, ns.Client.Get(ns.t.Context(), ns.key(written.GetName()), &pod))
	patch := client.MergeFrom(pod.DeepCopy())
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, sandbox.LogAnnotation, written.GetAnnotations()[sandbox.LogAnnotation])
	require.NoError(ns.t, ns.Client.Patch(ns.t.Context(), &pod, patch))
	if fits {
		require.NoError(ns.t, ns.Kubelet.Bind(ns.t.Context(), &pod))
	}
}

// startEnforcing labels the namespace, and returns once the API server acts on the label.
func (ns space) startEnforcing() space {
	ns.t.Helper()
	require.NoError(ns.t, ns.kubectl("label", "namespace", ns.name, "--overwrite", "runnergate.io/mode="+enforce).Err)
	eventually(ns.t, func(c *assert.CollectT) {
		probe := giteaRunner("probe", "not/a/scope").pod()
		probe.Namespace = ns.name
		assert.ErrorContains(c, ns.Client.Create(ns.t.Context(), probe, client.DryRunAll), "invalid-annotation")
	})
	return ns
}
