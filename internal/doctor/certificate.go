package doctor

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	certutil "k8s.io/client-go/util/cert"

	"runnergate.io/runnergate/certs"
	"runnergate.io/runnergate/internal/source/installed"
)

const (
	certificateCheck check = "certificate"
	certManagerCheck check = "cert-manager"
	bundleCheck      check = "ca-bundle"

	reissue = "renew the certificate; if cert-manager issues it, delete its Secret and it will make a new one"
)

func (d *Doctor) checkCertificate(ctx context.Context, found *install) Report {
	if found.server == nil {
		unknown := certificateCheck.result(Unchecked, "without the Deployment, its Secret is not known")
		return Report{unknown, checkBundles(found.hooks, nil)}
	}
	file := path.Join(found.server.Flag("cert-dir"), corev1.TLSCertKey)
	chain, result := readChain(ctx, found.server, file)
	if chain != nil {
		result = checkLeaf(chain[0], fmt.Sprintf("%s.%s.svc", found.service.Name, found.service.Namespace), time.Now())
	}
	report := append(Report{result}, d.checkCertManager(ctx, found.server, file)...)
	return append(report, checkBundles(found.hooks, chain))
}

func readChain(ctx context.Context, s *installed.Server, file string) ([]*x509.Certificate, Result) {
	text, err := s.Read(ctx, file)
	if err != nil {
		return nil, certificateCheck.unreadable(file, err,
			"make sure that cert-manager is running, or create the Secret that tls.secretName names",
			"rely on the round trip, which fails if the certificate is not trusted")
	}
	chain, err := certutil.ParseCertsPEM(text)
	if err != nil {
		return nil, certificateCheck.result(Fault, "%s is not a certificate: %v", file, err).fix(reissue)
	}
	return chain, Result{}
}

func checkLeaf(leaf *x509.Certificate, host string, now time.Time) Result {
	// Renewal is usually at two thirds of the lifetime, so by now it is overdue.
	overdue := leaf.NotAfter.Add(-min(leaf.NotAfter.Sub(leaf.NotBefore)/6, 30*24*time.Hour))
	expiry := leaf.NotAfter.UTC().Format(time.RFC3339)
	switch err := leaf.VerifyHostname(host); {
	case err != nil:
		return certificateCheck.result(Fault, "it is not valid for %s: %v", host, err).
			fix("issue it with the DNS name %s", host)
	case now.After(leaf.NotAfter):
		return certificateCheck.result(Fault, "it expired at %s", expiry).fix(reissue)
	case now.Before(leaf.NotBefore):
		return certificateCheck.result(Fault, "it is not valid until %s", leaf.NotBefore.UTC().Format(time.RFC3339)).
			fix("check this machine's clock and the issuer's")
	case now.After(overdue):
		return certificateCheck.result(Advice, "it expires soon, at %s", expiry).fix(reissue)
	}
	return certificateCheck.result(OK, "valid for %s until %s", host, expiry)
}

// checkCertManager reports nothing for a certificate that cert-manager does not issue.
func (d *Doctor) checkCertManager(ctx context.Context, s *installed.Server, file string) (report Report) {
	sources, err := s.Sources(file)
	if err != nil {
		return nil // the certificate check reports it
	}
	statuses, err := certs.State(ctx, d.client, sources[0].ObjectKey)
	for _, status := range statuses {
		result := certManagerCheck.result(OK, "%s %s is Ready", status.Kind, status.Name)
		if status.Problem != "" {
			result = certManagerCheck.result(Fault, "%s %s: %s", status.Kind, status.Name, status.Problem).
				fix("make sure that cert-manager is running, then see: kubectl -n %s describe certificates,%ss",
					s.Deployment.Namespace, strings.ToLower(status.Kind))
		}
		report = append(report, result)
	}
	if err != nil && !errors.Is(err, certs.ErrUnmanaged) {
		report = append(report, certManagerCheck.cannotRead("its objects", err))
	}
	return report
}

// checkBundles checks that the API server will trust the chain, which is nil if it could not be read.
func checkBundles(hooks []installed.Hook, chain []*x509.Certificate) Result {
	var empty, mismatched []string
	var reason error
	for _, h := range hooks {
		if len(h.Client.CABundle) == 0 {
			empty = append(empty, h.Name)
		} else if err := verify(chain, h.Client.CABundle); err != nil {
			mismatched, reason = append(mismatched, h.Name), err
		}
	}
	const inject = "make sure that cert-manager's cainjector is running, " +
		"or set tls.caBundle to the CA of your own certificate"
	switch {
	case len(empty) > 0:
		return bundleCheck.result(Fault, "there is no caBundle in %s", firstFew(empty)).fix(inject)
	case len(mismatched) > 0:
		return bundleCheck.result(Fault, "the caBundle in %s does not verify the certificate: %v",
			firstFew(mismatched), reason).fix(inject)
	case chain == nil:
		return bundleCheck.result(Unchecked, "every hook has one, but there is no certificate to compare it with")
	}
	return bundleCheck.result(OK, "all %d hooks trust the certificate", len(hooks))
}

func verify(chain []*x509.Certificate, bundle []byte) error {
	roots, err := certutil.NewPoolFromBytes(bundle)
	if err != nil || chain == nil {
		return err
	}
	options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
	for _, intermediate := range chain[1:] {
		options.Intermediates.AddCert(intermediate)
	}
	// The leaf's own expiry is reported by the certificate check, and is not the bundle's fault.
	if time.Now().After(chain[0].NotAfter) {
		options.CurrentTime = chain[0].NotAfter
	}
	_, err = chain[0].Verify(options)
	return err
}
