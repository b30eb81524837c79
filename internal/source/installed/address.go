package installed

import (
	"context"
	"net/netip"
	"net/url"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// IsService reports whether a URL means, to a pod, a Service of the cluster.
// For some names only the cluster knows: gitea.tools is a Service in the
// namespace tools if there is one, and a public domain if not.
func IsService(ctx context.Context, reader client.Reader, address string) (bool, error) {
	parsed, err := url.Parse(strings.ToLower(address))
	if err != nil {
		return false, err
	}
	host := strings.TrimSuffix(parsed.Hostname(), ".")
	if ip, err := netip.ParseAddr(host); err == nil {
		var services corev1.ServiceList
		err := reader.List(ctx, &services, client.MatchingFields{"spec.clusterIP": ip.String()})
		return len(services.Items) > 0, err
	}
	switch parts := strings.Split(host, "."); {
	case host == "github.com":
		return false, nil
	case len(parts) == 1, strings.HasSuffix(host, ".svc"), strings.HasSuffix(host, ".cluster.local"):
		return true, nil
	case len(parts) == 2, parts[2] == "svc":
		err := reader.Get(ctx, client.ObjectKey{Namespace: parts[1], Name: parts[0]}, &corev1.Service{})
		return err == nil, client.IgnoreNotFound(err)
	}
	return false, nil
}
