// Command baseline is what runnergate's cost is compared with: the same two
// mutations, written the way controller-runtime's examples write them. Tokens
// and claims come from maps, as they would from a warm cache.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"net/http"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	logf "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

const tokenVariable = "GITEA_RUNNER_REGISTRATION_TOKEN"

var (
	tokens = map[string]string{"acme/widgets": "an-example-token"}
	claims = map[string][]corev1.PersistentVolumeAccessMode{"ci/widgets-work": {corev1.ReadWriteOnce}}
)

func main() {
	port := flag.Int("port", 9443, "port on 127.0.0.1")
	certDir := flag.String("cert-dir", ".", "directory with tls.crt and tls.key")
	flag.Parse()
	logf.SetLogger(zap.New())
	server := webhook.NewServer(webhook.Options{Host: "127.0.0.1", Port: *port, CertDir: *certDir})
	server.Register("/pod", typed(injectToken))
	server.Register("/deployment", typed(forceRecreate))
	if err := server.Start(signals.SetupSignalHandler()); err != nil {
		log.Fatal(err)
	}
}

// typed decodes, mutates, encodes and takes the difference.
func typed[T any, P interface {
	*T
	runtime.Object
}](mutate func(P) error) *admission.Webhook {
	decoder := admission.NewDecoder(scheme.Scheme)
	handle := func(_ context.Context, req admission.Request) admission.Response {
		object := P(new(T))
		if err := decoder.Decode(req, object); err != nil {
			return admission.Errored(http.StatusBadRequest, err)
		}
		if err := mutate(object); err != nil {
			return admission.Denied(err.Error())
		}
		mutated, err := json.Marshal(object)
		if err != nil {
			return admission.Errored(http.StatusInternalServerError, err)
		}
		return admission.PatchResponseFromRaw(req.Object.Raw, mutated)
	}
	return &admission.Webhook{Handler: admission.HandlerFunc(handle)}
}

func injectToken(pod *corev1.Pod) error {
	repository, declared := pod.Annotations["runnergate.io/scope"]
	if !declared {
		return nil
	}
	token, exists := tokens[repository]
	if !exists {
		return fmt.Errorf("repository %q does not exist", repository)
	}
	for i := range pod.Spec.Containers {
		c := &pod.Spec.Containers[i]
		if c.Name == "runner" && !slices.ContainsFunc(c.Env, func(e corev1.EnvVar) bool { return e.Name == tokenVariable }) {
			c.Env = append(c.Env, corev1.EnvVar{Name: tokenVariable, Value: token})
		}
	}
	return nil
}

func forceRecreate(d *appsv1.Deployment) error {
	for _, v := range d.Spec.Template.Spec.Volumes {
		if v.PersistentVolumeClaim != nil &&
			slices.Contains(claims[d.Namespace+"/"+v.PersistentVolumeClaim.ClaimName], corev1.ReadWriteOnce) {
			d.Spec.Strategy = appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType}
		}
	}
	return nil
}
