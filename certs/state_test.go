package certs_test

import (
	"context"
	"testing"

	certmanagerv1 "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"runnergate.io/runnergate/certs"
)

var (
	secret = client.ObjectKey{Namespace: "gate", Name: "tls"}
	ready  = certmanagerv1.CertificateCondition{
		Type:   certmanagerv1.CertificateConditionReady,
		Status: cmmeta.ConditionTrue,
	}
	byCA = cmmeta.IssuerReference{Name: "ca"}
)

func certificate(
	ref cmmeta.IssuerReference,
	conditions ...certmanagerv1.CertificateCondition,
) *certmanagerv1.Certificate {
	return &certmanagerv1.Certificate{
		ObjectMeta: metav1.ObjectMeta{Namespace: secret.Namespace, Name: "leaf"},
		Spec:       certmanagerv1.CertificateSpec{SecretName: secret.Name, IssuerRef: ref},
		Status:     certmanagerv1.CertificateStatus{Conditions: conditions},
	}
}

func issuerStatus(status cmmeta.ConditionStatus, message string) certmanagerv1.IssuerStatus {
	return certmanagerv1.IssuerStatus{Conditions: []certmanagerv1.IssuerCondition{
		{Type: certmanagerv1.IssuerConditionReady, Status: status, Message: message},
	}}
}

func issuer(status certmanagerv1.IssuerStatus) *certmanagerv1.Issuer {
	return &certmanagerv1.Issuer{ObjectMeta: metav1.ObjectMeta{Namespace: secret.Namespace, Name: "ca"}, Status: status}
}

func clusterWith(t *testing.T, objects ...client.Object) *fake.ClientBuilder {
	t.Helper()
	scheme := runtime.NewScheme()
	require.NoError(t, certs.AddToScheme(scheme))
	return fake.NewClientBuilder().WithScheme(scheme).WithObjects(objects...)
}

func TestState(t *testing.T) {
	t.Parallel()
	working := issuerStatus(cmmeta.ConditionTrue, "Signing CA verified")
	leaf := func(problem string) certs.Status {
		return certs.Status{Kind: "Certificate", Namespace: "gate", Name: "leaf", Problem: problem}
	}
	ca := func(problem string) certs.Status {
		return certs.Status{Kind: "Issuer", Namespace: "gate", Name: "ca", Problem: problem}
	}
	for name, tc := range map[string]struct {
		objects []client.Object
		want    []certs.Status
	}{
		"both are Ready": {
			[]client.Object{certificate(byCA, ready), issuer(working)},
			[]certs.Status{leaf(""), ca("")},
		},
		"cert-manager is not running": {
			[]client.Object{certificate(byCA), issuer(certmanagerv1.IssuerStatus{})},
			[]certs.Status{leaf("cert-manager has not reported on it"), ca("cert-manager has not reported on it")},
		},
		"the issuer is missing": {
			[]client.Object{certificate(byCA, certmanagerv1.CertificateCondition{
				Type: ready.Type, Status: cmmeta.ConditionFalse, Reason: "DoesNotExist",
			})},
			[]certs.Status{leaf("not Ready: DoesNotExist"), ca("it does not exist")},
		},
		"renewal fails while the certificate is still Ready": {
			[]client.Object{
				certificate(byCA, certmanagerv1.CertificateCondition{
					Type: certmanagerv1.CertificateConditionIssuing, Status: cmmeta.ConditionFalse, Message: "denied",
				}, ready),
				issuer(issuerStatus(cmmeta.ConditionFalse, "no key pair")),
			},
			[]certs.Status{leaf("issuing failed: denied"), ca("not Ready: no key pair")},
		},
		"a ClusterIssuer": {
			[]client.Object{
				certificate(cmmeta.IssuerReference{Name: "ca", Kind: "ClusterIssuer", Group: "cert-manager.io"}, ready),
				&certmanagerv1.ClusterIssuer{ObjectMeta: metav1.ObjectMeta{Name: "ca"}, Status: working},
			},
			[]certs.Status{leaf(""), {Kind: "ClusterIssuer", Name: "ca"}},
		},
		"an external issuer is left out": {
			[]client.Object{certificate(cmmeta.IssuerReference{Name: "ca", Kind: "Issuer", Group: "pki.example.com"}, ready)},
			[]certs.Status{leaf("")},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			got, err := certs.State(t.Context(), clusterWith(t, tc.objects...).Build(), secret)
			require.NoError(t, err)
			require.Equal(t, tc.want, got)
		})
	}
}

func TestStateDistinguishesUnmanagedFromUnreadable(t *testing.T) {
	t.Parallel()
	listFails := func(err error) client.Reader {
		return clusterWith(t).WithInterceptorFuncs(interceptor.Funcs{
			List: func(context.Context, client.WithWatch, client.ObjectList, ...client.ListOption) error { return err },
		}).Build()
	}
	other := certificate(byCA, ready)
	other.Spec.SecretName = "another"
	_, err := certs.State(t.Context(), clusterWith(t, other).Build(), secret)
	require.ErrorIs(t, err, certs.ErrUnmanaged)

	_, err = certs.State(t.Context(), listFails(&meta.NoKindMatchError{}), secret)
	require.ErrorIs(t, err, certs.ErrUnmanaged)

	forbidden := apierrors.NewForbidden(certmanagerv1.Resource("certificates"), "", nil)
	_, err = certs.State(t.Context(), listFails(forbidden), secret)
	require.ErrorIs(t, err, forbidden)
}
