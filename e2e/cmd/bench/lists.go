package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runnergate.io/runnergate/internal/config"
)

// Each of these is in the name of a pod, and nowhere else in it.
const labelledPod, unlabelledPod = "in-labelled-", "in-unlabelled-"

// lists counts the pods that the API server sends for one scan.
func (b *bench) lists(ctx context.Context) (err error) {
	const moreNamespaces, pods = 12, 200
	s := b.usual
	for i := range moreNamespaces {
		err = errors.Join(err, s.addNamespace(ctx, fmt.Sprint("ci-more-", i), config.Enforce))
	}
	err = errors.Join(err, s.store(ctx, pods, func(i int) []client.Object {
		spec := corev1.PodSpec{Containers: []corev1.Container{{Name: "web", Image: "nginx"}}}
		return []client.Object{
			&corev1.Pod{ObjectMeta: newMeta("ci-more-0", fmt.Sprint(labelledPod, i)), Spec: spec},
			&corev1.Pod{ObjectMeta: newMeta(plainNamespace, fmt.Sprint(unlabelledPod, i)), Spec: spec},
		}
	}))
	rows := []string{"binary\tof 200 in a labelled namespace\tof 200 in an unlabelled one\tnone"}
	for _, c := range []struct{ name, binary string }{{"runnergate", b.binary}, {"released", b.releasedBinary}} {
		if c.binary != "" && err == nil {
			var labelled, unlabelled int64
			labelled, unlabelled, err = s.podsListed(ctx, c.binary)
			rows = append(rows, fmt.Sprintf("%s\t%d\t%d\t%s", c.name, labelled, unlabelled, met(unlabelled == 0)))
		}
	}
	table("Pods listed for the second scan, with more than 12 labelled namespaces", rows...)
	return err
}

// podsListed leaves out the first scan, during which the leader also fills its cache of pods.
func (s *site) podsListed(ctx context.Context, binary string) (labelled, unlabelled int64, err error) {
	var counter podCounter
	proxy, kubeconfig, err := s.proxyAPIServer(counter.count)
	if err != nil {
		return 0, 0, err
	}
	defer proxy.Close()
	defer func(usual string) { s.ServerKubeconfig = usual }(s.ServerKubeconfig)
	s.ServerKubeconfig = kubeconfig
	replica, err := s.startReplica(ctx, scanEvery("8s"), binary, "serve", "--leader-elect=false")
	if err != nil {
		return 0, 0, err
	}
	defer replica.Kill()
	err = awaitScans(ctx, replica, 1)
	counter.labelled.Store(0)
	counter.unlabelled.Store(0)
	if err = errors.Join(err, awaitScans(ctx, replica, 2)); err == nil && counter.labelled.Load() == 0 {
		err = errors.New("no list of pods passed the proxy")
	}
	return counter.labelled.Load(), counter.unlabelled.Load(), err
}

type podCounter struct{ labelled, unlabelled atomic.Int64 }

func (c *podCounter) count(response *http.Response) error {
	if asked := response.Request.URL; !strings.HasSuffix(asked.Path, "/pods") || asked.Query().Has("watch") {
		return nil
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	c.labelled.Add(int64(bytes.Count(body, []byte(labelledPod))))
	c.unlabelled.Add(int64(bytes.Count(body, []byte(unlabelledPod))))
	response.Body = io.NopCloser(bytes.NewReader(body))
	return err
}

// proxyAPIServer returns a proxy that signs in as runnergate, and a kubeconfig file that leads to it.
func (s *site) proxyAPIServer(inspect func(*http.Response) error) (*httptest.Server, string, error) {
	cfg, err := clientcmd.BuildConfigFromFlags("", s.ServerKubeconfig)
	if err != nil {
		return nil, "", err
	}
	target, urlErr := url.Parse(cfg.Host)
	transport, err := rest.TransportFor(cfg)
	if err = errors.Join(urlErr, err); err != nil {
		return nil, "", err
	}
	proxy := httptest.NewServer(&httputil.ReverseProxy{
		Transport: transport, ModifyResponse: inspect,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			r.Out.Header.Del("Accept-Encoding") // the transport then decompresses
		},
	})
	kubeconfig, err := s.WriteFile("proxied.kubeconfig", fmt.Sprintf(`
clusters: [{name: a, cluster: {server: %q}}]
contexts: [{name: a, context: {cluster: a}}]
current-context: a`, proxy.URL))
	return proxy, kubeconfig, err
}
