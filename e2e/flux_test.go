package e2e_test

import (
	"testing"

	"github.com/fluxcd/pkg/ssa"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// With force on, Flux deletes a live object if its refusal is a 409 or a 422,
// or says "is immutable" or "immutable field".
func TestFluxWithForceDeletesNothing(t *testing.T) {
	t.Parallel()
	ns := shared(t).namespace(t, "ci", enforce)
	repository := "acme/immutable-" + ns.name
	require.NoError(t, ns.Gitea.CreateRepo(repository))
	rolling, stateful := giteaRunner("this-is-immutable", repository), giteaRunner("immutable-field", repository)
	rolling.Spec.Volumes = []corev1.Volume{{Name: "state", VolumeSource: corev1.VolumeSource{
		PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "state"},
	}}}
	rolling.Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "state", MountPath: "/data"}}
	set := []client.Object{rolling.deployment(), stateful.statefulSet(), claim("state")}

	ns.assertFluxDoes(ssa.CreatedAction, set...)
	require.Equal(t, "Recreate", ns.get("deployment/this-is-immutable", ".spec.strategy.type"))
	identities := func() string {
		return ns.get("deployment,statefulset", ".items[*].metadata['uid','generation','deletionTimestamp']")
	}
	before := identities()

	ns.deleteRepository(repository)
	ns.assertFluxDoes(ssa.UnchangedAction, set...)

	changes, err := ns.flux(append(set, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "neighbour"}})...)
	require.NoError(t, err, "an orphaned runner must not block the other objects of the set")
	assert.Equal(t, ssa.CreatedAction, changes.ToMap()["ConfigMap/"+ns.name+"/neighbour"])

	edit := corev1.EnvVar{Name: "EDITED", Value: "yes"}
	for _, refused := range []struct {
		object client.Object
		rule   string
	}{
		{rolling.withEnv(edit).deployment(), "scope-missing"},
		{stateful.withEnv(edit).statefulSet(), "scope-missing"},
		// These refusals quote what the author wrote.
		{rolling.annotated(scopeKey, "this is immutable").deployment(), "invalid-annotation"},
		{stateful.annotated("runnergate.io/forge", "immutable field").statefulSet(), "forge-unknown"},
	} {
		_, err := ns.flux(refused.object)
		require.ErrorContains(t, err, refused.rule)
		assert.True(t, apierrors.IsForbidden(err), err)
		assert.NotContains(t, err.Error(), "is immutable")
		require.Equal(t, before, identities())
	}

	// Force is really on: the API server's own refusal makes Flux delete the StatefulSet.
	control := plainPod("control")
	ns.assertFluxDoes(ssa.CreatedAction, control.statefulSet())
	ns.assertFluxDoes(ssa.CreatedAction, control.labelled("another", "selector").statefulSet())
}

// flux applies a set as kustomize-controller does, with force on.
func (ns space) flux(set ...client.Object) (*ssa.ChangeSet, error) {
	objects := make([]*unstructured.Unstructured, len(set))
	for i, object := range set {
		objects[i] = &unstructured.Unstructured{}
		require.NoError(ns.t, objects[i].UnmarshalJSON([]byte(ns.manifest(object))))
		objects[i].SetNamespace(ns.name)
	}
	options := ssa.DefaultApplyOptions()
	options.Force = true
	owner := ssa.Owner{Field: "kustomize-controller", Group: "kustomize.toolkit.fluxcd.io"}
	return ssa.NewResourceManager(ns.Client, nil, owner).ApplyAllStaged(ns.t.Context(), objects, options)
}

func (ns space) assertFluxDoes(action ssa.Action, set ...client.Object) {
	ns.t.Helper()
	changes, err := ns.flux(set...)
	require.NoError(ns.t, err)
	require.Len(ns.t, changes.Entries, len(set))
	for _, change := range changes.Entries {
		assert.Equal(ns.t, action, change.Action, change.Subject)
	}
}
