package installed

import (
	"context"
	"errors"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/yaml"
)

// installWith returns a cluster whose install has one forge. Reading its Secret gives secretErr, if that is set.
func installWith(t *testing.T, url string, secretErr error) client.Reader {
	name := metav1.ObjectMeta{Namespace: "gate", Name: "gate"}
	deployment := &appsv1.Deployment{ObjectMeta: name}
	require.NoError(t, yaml.UnmarshalStrict([]byte(`{containers: [{args: [serve, --config=/c/config],
		volumeMounts: [{name: c, mountPath: /c}, {name: s, mountPath: /s}]}],
		volumes: [{name: c, configMap: {name: gate}}, {name: s, secret: {secretName: gate}}]}`),
		&deployment.Spec.Template.Spec))
	hooks := &admissionv1.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: "gate"}}
	require.NoError(t, yaml.UnmarshalStrict(
		[]byte("[{name: pods"+HookSuffix+", clientConfig: {service: {namespace: gate, name: gate}}}]"), &hooks.Webhooks))
	get := func(
		ctx context.Context, c client.WithWatch, k client.ObjectKey, o client.Object, _ ...client.GetOption,
	) error {
		if _, isSecret := o.(*corev1.Secret); isSecret && secretErr != nil {
			return secretErr
		}
		return c.Get(ctx, k, o)
	}
	return fake.NewClientBuilder().WithInterceptorFuncs(interceptor.Funcs{Get: get}).
		WithIndex(&corev1.Service{}, "spec.clusterIP", func(client.Object) []string { return nil }).
		WithObjects(hooks, deployment, &corev1.Service{ObjectMeta: name},
			&corev1.Secret{ObjectMeta: name, Data: map[string][]byte{"token": []byte("token")}},
			&corev1.ConfigMap{ObjectMeta: name, Data: map[string]string{"config": `{apiVersion: runnergate.io/v1alpha1,
				kind: Config, forges: [{name: home, type: gitea, url: "` + url + `", tokenFile: /s/token,
				grants: [{namespaces: [ci], scopes: [acme]}]}]}`}}).Build()
}

func TestAnInstalledForgeThatIsDownIsAFailure(t *testing.T) {
	down := httptest.NewServer(nil)
	down.Close()
	forbidden := apierrors.NewForbidden(corev1.Resource("secrets"), "gate", errors.New("no right"))
	for name, c := range map[string]struct {
		cluster client.Reader
		failed  bool
	}{
		"no answer":          {installWith(t, down.URL, nil), true},
		"no Secret":          {installWith(t, down.URL, apierrors.NewNotFound(corev1.Resource("secrets"), "gate")), true},
		"a hidden Secret":    {installWith(t, down.URL, forbidden), false},
		"inside the cluster": {installWith(t, "http://gitea.tools.svc", nil), false},
	} {
		setup := Load(t.Context(), c.cluster)
		assert.Equal(t, []string{"home"}, setup.OutOfReach, "%s: %v", name, setup.Problems)
		assert.Equal(t, c.failed, setup.Failed, "%s: %v", name, setup.Problems)
	}
}
