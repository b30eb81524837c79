package certs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	certmanagerv1 "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// AddToScheme registers the types that State reads.
var AddToScheme = certmanagerv1.AddToScheme

// ErrUnmanaged means that no cert-manager Certificate writes the Secret.
var ErrUnmanaged = errors.New("no cert-manager Certificate writes this Secret")

const noStatus = "cert-manager has not reported on it"

// Status is what cert-manager says of one of its objects.
type Status struct {
	Kind      string
	Namespace string // empty for a ClusterIssuer
	Name      string
	Problem   string // empty when the object is Ready
}

// State returns the status of the Certificate that writes the Secret, then of
// its Issuer or ClusterIssuer. An issuer from another API group has types of
// its own, so it is left out.
func State(ctx context.Context, reader client.Reader, secret client.ObjectKey) ([]Status, error) {
	certificate, err := certificateFor(ctx, reader, secret)
	if err != nil {
		return nil, err
	}
	statuses := []Status{{
		Kind: certmanagerv1.CertificateKind, Namespace: certificate.Namespace, Name: certificate.Name,
		Problem: certificateProblem(certificate),
	}}
	if group := certificate.Spec.IssuerRef.Group; group != "" && group != certmanagerv1.SchemeGroupVersion.Group {
		return statuses, nil
	}
	issuer, err := issuerStatus(ctx, reader, certificate)
	if err != nil {
		return statuses, err
	}
	return append(statuses, issuer), nil
}

func certificateFor(ctx context.Context, r client.Reader, secret client.ObjectKey) (*certmanagerv1.Certificate, error) {
	var list certmanagerv1.CertificateList
	err := r.List(ctx, &list, client.InNamespace(secret.Namespace))
	if err != nil && !meta.IsNoMatchError(err) { // no match: cert-manager is not installed
		return nil, fmt.Errorf("list Certificates: %w", err)
	}
	i := slices.IndexFunc(list.Items, func(c certmanagerv1.Certificate) bool { return c.Spec.SecretName == secret.Name })
	if i < 0 {
		return nil, ErrUnmanaged
	}
	return &list.Items[i], nil
}

// certificateProblem looks at Issuing too: a Certificate whose renewal keeps
// failing stays Ready until the day it expires.
func certificateProblem(certificate *certmanagerv1.Certificate) string {
	problem := noStatus
	for _, c := range certificate.Status.Conditions {
		switch {
		case c.Type == certmanagerv1.CertificateConditionIssuing && c.Status == cmmeta.ConditionFalse:
			return "issuing failed: " + cmp.Or(c.Message, c.Reason)
		case c.Type == certmanagerv1.CertificateConditionReady:
			problem = readyProblem(c.Status, c.Reason, c.Message)
		}
	}
	return problem
}

func issuerStatus(ctx context.Context, reader client.Reader, certificate *certmanagerv1.Certificate) (Status, error) {
	ref := certificate.Spec.IssuerRef
	status := Status{Kind: certmanagerv1.IssuerKind, Namespace: certificate.Namespace, Name: ref.Name, Problem: noStatus}
	var issuer certmanagerv1.GenericIssuer = &certmanagerv1.Issuer{}
	if ref.Kind == certmanagerv1.ClusterIssuerKind {
		status.Kind, status.Namespace, issuer = ref.Kind, "", &certmanagerv1.ClusterIssuer{}
	}
	switch err := reader.Get(ctx, client.ObjectKey{Namespace: status.Namespace, Name: status.Name}, issuer); {
	case apierrors.IsNotFound(err):
		status.Problem = "it does not exist"
	case err != nil:
		return Status{}, fmt.Errorf("get %s %s: %w", status.Kind, status.Name, err)
	}
	for _, c := range issuer.GetStatus().Conditions {
		if c.Type == certmanagerv1.IssuerConditionReady {
			status.Problem = readyProblem(c.Status, c.Reason, c.Message)
		}
	}
	return status, nil
}

func readyProblem(status cmmeta.ConditionStatus, reason, message string) string {
	if status == cmmeta.ConditionTrue {
		return ""
	}
	return "not Ready: " + cmp.Or(message, reason, "no reason given")
}
