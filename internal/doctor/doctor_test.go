package doctor

import (
	"crypto/x509"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/yaml"

	"runnergate.io/runnergate/internal/config"
	"runnergate.io/runnergate/internal/forge/forgetest"
	"runnergate.io/runnergate/internal/source/installed"
)

// The whole command is tested against a real cluster and forge in e2e/doctor_test.go.

const serverPod = `
containers:
  - name: sidecar
  - name: runnergate
    args: [serve, --config, /etc/gate/config.yaml, --cert-dir=/etc/gate/tls]
    volumeMounts:
      - {name: tls, mountPath: /etc/gate/tls/}
      - {name: config, mountPath: /etc/gate}
      - {name: credentials, mountPath: /credentials}
      - {name: credentials, mountPath: /single, subPath: home/token}
      - {name: vault, mountPath: /vault}
volumes:
  - {name: config, configMap: {name: config}}
  - {name: tls, secret: {secretName: tls}}
  - {name: vault, emptyDir: {}}
  - name: credentials
    projected:
      sources:
        - secret: {name: whole}
        - secret: {name: picked, items: [{key: pat, path: home/token}, {key: pat, path: both}, {key: typo, path: lost}]}
        - secret: {name: optional, optional: true}
`

func testServer(t *testing.T) *installed.Server {
	t.Helper()
	named := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "gate", Name: name} }
	deployment := &appsv1.Deployment{ObjectMeta: named("runnergate")}
	require.NoError(t, yaml.UnmarshalStrict([]byte(serverPod), &deployment.Spec.Template.Spec))
	return installed.NewServer(fake.NewFakeClient(
		&corev1.ConfigMap{
			ObjectMeta: named("config"),
			Data:       map[string]string{"config.yaml": "config"},
			BinaryData: map[string][]byte{"tlsx": []byte("binary")},
		},
		&corev1.Secret{ObjectMeta: named("tls"), Data: map[string][]byte{"tls.crt": []byte("certificate")}},
		&corev1.Secret{
			ObjectMeta: named("whole"),
			Data:       map[string][]byte{"token": []byte("whole"), "both": []byte("shadowed")},
		},
		&corev1.Secret{ObjectMeta: named("picked"), Data: map[string][]byte{"pat": []byte("picked")}},
	), deployment)
}

func TestFilesAreReadAsTheServerSeesThem(t *testing.T) {
	s := testServer(t)
	for file, want := range map[string]string{
		s.Flag("config"):                "config",
		s.Flag("cert-dir") + "/tls.crt": "certificate",
		"/etc/gate/tlsx":                "binary",
		"/credentials/token":            "whole",
		"/credentials//home/token":      "picked",
		"/credentials/both":             "picked",
		"/single":                       "picked",
	} {
		got, err := s.Read(t.Context(), file)
		require.NoError(t, err, file)
		assert.Equal(t, want, string(got), file)
	}
}

func TestAFileThatTheServerLacksIsAFaultAndOneThatIsUnreadableIsNot(t *testing.T) {
	local := filepath.Join(t.TempDir(), "private")
	require.NoError(t, os.WriteFile(local, []byte("the operator's own file"), 0o600))
	for file, want := range map[string]Status{
		"/credentials/lost":       Fault,
		"/credentials/other/file": Fault,
		"/vault/token":            Unchecked,
		"/credentials/.." + local: Unchecked,
		local:                     Unchecked,
	} {
		content, err := testServer(t).Read(t.Context(), file)
		require.Error(t, err, file)
		assert.Empty(t, content)
		assert.Equal(t, want, configCheck.unreadable(file, err, "", "").Status, file)
	}
}

func TestAddressesOfServices(t *testing.T) {
	service := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: "tools", Name: "gitea"},
		Spec:       corev1.ServiceSpec{ClusterIP: "192.0.2.7"},
	}
	cluster := fake.NewClientBuilder().WithObjects(service).
		WithIndex(
			service,
			"spec.clusterIP",
			func(o client.Object) []string { return []string{o.(*corev1.Service).Spec.ClusterIP} },
		).Build()
	for url, want := range map[string]bool{
		"http://gitea:3000":                               true,
		"http://gitea.tools:3000":                         true,
		"http://gitea.tools.svc:3000":                     true,
		"http://gitea.tools.svc.k8s.example.com":          true,
		"https://Gitea-0.gitea.tools.SVC.cluster.local./": true,
		"http://192.0.2.7:3000":                           true,
		"http://192.0.2.8:3000":                           false,
		"https://example.com":                             false,
		"https://forge.example.com":                       false,
		"https://git.eu.svc.example.com":                  false,
		"https://github.com":                              false,
		"http://[::1]:3000":                               false,
	} {
		got, err := installed.IsService(t.Context(), cluster, url)
		require.NoError(t, err)
		assert.Equal(t, want, got, url)
	}
}

// Its name is a Service's, and on this machine it leads to a server that is not the forge.
func TestAForgeInsideTheClusterIsNotDialledFromOutside(t *testing.T) {
	otherServer := httptest.NewServer(
		http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("it was dialled") }),
	)
	defer otherServer.Close()
	url := strings.Replace(otherServer.URL, "127.0.0.1", "localhost", 1)
	results := checkInstalledForge(
		t.Context(),
		testServer(t),
		config.Forge{Name: "home", Type: "gitea", URL: url, TokenFile: "/credentials/token"},
	)
	assert.Equal(t, Report{
		{
			Status: Unchecked,
			Check:  "forge home",
			Detail: url + " can be reached only from inside the cluster",
			Fix: "check it from the server's pod: kubectl -n gate exec deployment/runnergate -- " +
				"/runnergate doctor --forges-only --config '/etc/gate/config.yaml'",
		},
	}, results)
}

func TestCheckLeaf(t *testing.T) {
	const host, day = "runnergate.gate.svc", 24 * time.Hour
	issued := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for name, tc := range map[string]struct {
		host      string
		life, age time.Duration
		status    Status
		detail    string
	}{
		"just due for renewal":       {host, 90 * day, 61 * day, OK, "until 2030-04-01"},
		"renewal is overdue":         {host, 90 * day, 80 * day, Advice, "expires soon"},
		"short-lived by design":      {host, day, day / 2, OK, "valid for " + host},
		"a year left of ten":         {host, 3650 * day, 3285 * day, OK, "valid for " + host},
		"expired":                    {host, 90 * day, 91 * day, Fault, "expired at 2030-04-01"},
		"from the future":            {host, 90 * day, -day, Fault, "not valid until 2030-01-01"},
		"made for another namespace": {"runnergate.other.svc", 90 * day, day, Fault, "not valid for " + host},
	} {
		leaf := &x509.Certificate{DNSNames: []string{tc.host}, NotBefore: issued, NotAfter: issued.Add(tc.life)}
		result := checkLeaf(leaf, host, issued.Add(tc.age))
		assert.Equal(t, tc.status, result.Status, name)
		assert.Contains(t, result.Detail, tc.detail, name)
	}
}

func TestEndpointsAreCountedByPod(t *testing.T) {
	pod := func(name string, ready, terminating bool) discoveryv1.Endpoint {
		return discoveryv1.Endpoint{
			TargetRef:  &corev1.ObjectReference{Name: name},
			Conditions: discoveryv1.EndpointConditions{Ready: &ready, Terminating: &terminating},
		}
	}
	family := discoveryv1.EndpointSlice{
		Endpoints: []discoveryv1.Endpoint{pod("a", true, false), pod("b", false, false), pod("old", false, true)},
	}
	ready, total := countEndpoints([]discoveryv1.EndpointSlice{family, family})
	assert.Equal(t, []int{1, 2}, []int{ready, total})
}

func TestOnlyLabelsMeantForRunnergateAreReported(t *testing.T) {
	for label, want := range map[string]Status{
		"runnergate.io/mode=audit":                 OK,
		"runnergate.io/mode=":                      Fault,
		"runnergate.io/mode=Audit":                 Fault,
		"runnergate.io/Mode=audit":                 Fault,
		"runner-gate.io/mode=enforce":              Fault,
		"runnrgate.io/mode=enforce":                Fault,
		"runnergate=enforce":                       Fault,
		"runnergate-mode=enforce":                  Fault,
		"app.kubernetes.io/name=runnergate":        OK,
		"runnergate-owner=platform":                OK,
		"pod-security.kubernetes.io/enforce=audit": OK,
	} {
		key, value, _ := strings.Cut(label, "=")
		_, results := checkLabels(
			[]corev1.Namespace{{ObjectMeta: metav1.ObjectMeta{Name: "ci", Labels: map[string]string{key: value}}}},
			nil,
		)
		require.Len(t, results, 1)
		assert.Equal(t, want, results[0].Status, label)
	}
}

func TestANamespaceThatTheHooksLeaveOutIsNotGated(t *testing.T) {
	labels := map[string]string{config.ModeLabel: "enforce", "team": "platform"}
	selector := &metav1.LabelSelector{MatchLabels: map[string]string{"team": "ci"}}
	found := &install{hooks: []installed.Hook{{Namespaces: selector}}}
	gated, results := checkLabels([]corev1.Namespace{{ObjectMeta: metav1.ObjectMeta{Name: "gate", Labels: labels}}}, found)
	assert.Empty(t, gated)
	assert.Equal(t, Advice, results[0].Status)
}

func TestReport(t *testing.T) {
	fine, advice := labelsCheck.result(OK, "fine").fix("unseen"), runnersCheck.result(Advice, "100%% optional")
	unchecked := configCheck.cannotRead("it", errors.New("no\n\x1b[2Jok\tforged"))
	fault := endpointsCheck.result(Fault, "down").fix("start it")
	assert.Equal(t, 0, Report{fine, advice}.ExitCode())
	assert.Equal(t, 2, Report{fine, unchecked}.ExitCode())
	assert.Equal(t, 1, Report{unchecked, fault}.ExitCode())

	var out strings.Builder
	require.NoError(t, Report{fine, advice, unchecked, fault}.Print(&out))
	assert.Equal(t, `ok         labels     fine
warn       runners    100% optional
unchecked  config     cannot read it: no\n\x1b[2Jok\tforged
FAIL       endpoints  down
                      fix: start it

1 ok, 1 failed, 1 with advice, 1 unchecked
`, out.String())
}

func TestAForgeThatCannotListRunnersIsOnlyAdvice(t *testing.T) {
	forgejo, err := forgetest.NewForgejo(forgetest.Options{})
	require.NoError(t, err)
	defer forgejo.Close()
	forgejo.SetVersion("11.0.3")
	f := config.Forge{
		Name: "home", Type: "forgejo", URL: forgejo.URL, TokenFile: "token",
		Grants: []config.Grant{{Scopes: []string{"@instance"}}},
	}
	results := diagnose(t.Context(), f, func(string) ([]byte, error) { return []byte(forgejo.Token), nil })
	last := results[len(results)-1]
	assert.Equal(t, Advice, last.Status)
	assert.Contains(t, last.Detail, "to list runners, the server must be forgejo 15.0 or later")
	assert.Zero(t, results.ExitCode())
}
