package e2e_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runnergate.io/runnergate/e2e/sandbox"
)

const scanExternalSecretCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: externalsecrets.external-secrets.io}
spec:
  group: external-secrets.io
  names: {kind: ExternalSecret, plural: externalsecrets}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}`

func TestScanListsWhatAnOrphanLeavesBehind(t *testing.T) {
	ns := watchedStack(t).namespace(t, "ci", unlabelled)
	require.NoError(t, ns.applyYAML(scanExternalSecretCRD).Err)
	require.NoError(t, ns.kubectl("wait", "--for=condition=Established", "crd/externalsecrets.external-secrets.io",
		"--timeout=2m").Err)
	for name, target := range map[string]string{"own": "", "source": "renamed", "shared": ""} {
		require.NoError(t, ns.applyYAML("apiVersion: external-secrets.io/v1\nkind: ExternalSecret\n"+
			"metadata: {name: "+name+"}\nspec: {target: {name: '"+target+"'}}").Err)
	}
	for _, name := range []string{"own", "renamed", "shared", "registry"} {
		ns.createAll(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}})
	}
	orphan := giteaRunner("runner", "acme/gone").mounting("cache").mounting("artifacts").
		withEnv(secretVariable("own"), secretVariable("renamed"), secretVariable("shared"), secretVariable("registry"))
	nightly := plainPod("nightly").mounting("artifacts").withEnv(secretVariable("shared")) // it has no pod just now
	nightly.Spec.ImagePullSecrets = []corev1.LocalObjectReference{{Name: "registry"}}
	set, scaledAway := orphan.mounting("unmounted").statefulSet(), claim("state-runner-7")
	runner := &set.Spec.Template.Spec.Containers[0]
	runner.VolumeMounts = append(runner.VolumeMounts, orphan.Spec.Containers[0].VolumeMounts...)
	scaledAway.Labels = set.Spec.Selector.MatchLabels // as the StatefulSet controller sets them
	ns.createAll(claim("cache"), claim("artifacts"), claim("unmounted"), scaledAway, claim("state-runner-8"),
		claim("state-runner-up-0"), set, nightly.cronJob())
	ns.pod("runner")

	remedy := ns.scanJSON("--config", ns.ConfigFile).about("scope-missing")["runner"].Remedy
	var listed []string
	for _, command := range sandbox.Commands(remedy, "To remove") {
		listed = append(listed, strings.Join(strings.Fields(command)[4:6], "/"))
	}
	assert.Equal(t, []string{
		"statefulset/runner", "pvc/cache", "pvc/state-runner-0", "pvc/state-runner-7",
		"externalsecret.external-secrets.io/own", "externalsecret.external-secrets.io/source", "secret/own", "secret/renamed",
	}, listed, remedy)
	for _, unproved := range []string{"unmounted", "state-runner-8"} { // the second lacks the set's labels
		assert.Contains(t, remedy, "PersistentVolumeClaim "+unproved)
	}

	ns.watchedIn(audit)
	assert.Contains(t, ns.awaitEvent("runner", "scope-missing"), "scope-missing: ")
	ns.awaitServerLog(ns.name + " delete pvc state-runner-0")
	assert.NotContains(t, ns.Replicas()[0].Log(), ns.name+" delete externalsecret", "it cannot see who else uses a Secret")

	ns.paste(remedy, "To remove")
	assert.ElementsMatch(t, []string{
		"artifacts", "unmounted", "state-runner-8", "state-runner-up-0", "shared", "shared", "registry", "nightly",
	},
		strings.Fields(ns.get("statefulsets,pvc,secrets,externalsecrets,cronjobs", ".items[*].metadata.name")))
}

func TestScanSaysWhereAnOrphanIsManaged(t *testing.T) {
	ns := watchedStack(t).namespace(t, "ci", unlabelled)
	pool := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "pool"}}
	ns.createAll(pool)
	helm := map[string]string{"meta.helm.sh/release-name": "runners"}
	managers := map[string]metav1.ObjectMeta{
		"Flux Kustomization ci": {Name: "flux", Labels: map[string]string{"kustomize.toolkit.fluxcd.io/name": "ci"}},
		"Flux HelmRelease runners": {
			Name: "flux-helm", Labels: map[string]string{"helm.toolkit.fluxcd.io/name": "runners"}, Annotations: helm,
		},
		"Argo CD Application ci": {
			Name: "argo", Annotations: map[string]string{"argocd.argoproj.io/tracking-id": "ci:apps/Deployment:ci/argo"},
		},
		"Helm release runners": {Name: "helm", Annotations: helm},
		`Helm release two\nlines`: {
			Name: "broken", Annotations: map[string]string{"meta.helm.sh/release-name": "two\nlines"},
		},
		"ConfigMap pool": {Name: "operator", Annotations: helm,
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: pool.Name, UID: pool.UID}}},
	}
	for _, meta := range managers {
		deployment := giteaRunner(meta.Name, "acme/gone").deployment()
		deployment.ObjectMeta = meta
		ns.createAll(deployment)
	}
	findings := ns.scanJSON("--config", ns.ConfigFile).about("scope-missing")
	assert.Len(t, findings, len(managers))
	for manager, meta := range managers {
		assert.Contains(t, findings[meta.Name].Remedy, "remove it in "+manager+", which would otherwise bring it back")
	}
}
