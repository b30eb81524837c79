package sandbox

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// LogAnnotation holds the log of a pod's containers, unless SetLog has given another.
	LogAnnotation = "example.com/log"
	// OldLogPrefix starts a log that has had no recent line.
	OldLogPrefix = "an hour ago: "
	// LogSecret is text that runnergate must never repeat. The kubelet's errors contain it.
	LogSecret = "s3cr3t-from-a-log"

	nodeName = "node"
)

// Kubelet is a fake that runs nothing. It serves the logs of its pods, and completes their deletion.
type Kubelet struct {
	client client.Client
	logs   sync.Map // by logKey
}

type logKey struct {
	pod       client.ObjectKey
	container string
	previous  bool
}

// AddKubelet adds a node with a fake kubelet. The node is never Ready, so DaemonSets make no pods for it.
func (s *Sandbox) AddKubelet() error {
	s.Kubelet = &Kubelet{client: s.Client}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /containerLogs/{namespace}/{pod}/{container}", s.Kubelet.serveLog)
	server := httptest.NewTLSServer(routes)
	ctx, cancel := context.WithCancel(context.Background())
	s.onStop(func() error { cancel(); server.Close(); return nil })

	clientset, err := kubernetes.NewForConfig(s.ControlPlane.Config)
	if err != nil {
		return err
	}
	onNode := fields.OneTermEqualSelector("spec.nodeName", nodeName)
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(clientset.CoreV1().RESTClient(), "pods", "", onNode),
		ObjectType:    &corev1.Pod{},
		Handler: cache.ResourceEventHandlerFuncs{
			UpdateFunc: func(_, pod any) { s.Kubelet.completeDeletion(ctx, pod.(*corev1.Pod)) },
		},
	})
	go informer.RunWithContext(ctx)

	address := server.Listener.Addr().(*net.TCPAddr)
	s.Services.Route(address.String(), address.String())
	return s.Client.Create(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: nodeName}, Status: corev1.NodeStatus{
		Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: address.IP.String()}},
		DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: int32(address.Port)}},
	}})
}

// Bind schedules a pod onto the node, unless it has one.
func (k *Kubelet) Bind(ctx context.Context, pod *corev1.Pod) error {
	if pod.Spec.NodeName != "" {
		return nil
	}
	binding := &corev1.Binding{Target: corev1.ObjectReference{Kind: "Node", Name: nodeName}}
	binding.Name = pod.Name
	return k.client.SubResource("binding").Create(ctx, pod, binding)
}

// SetLog sets the log of a container's current or previous run. A request for the other run fails until it is set too.
func (k *Kubelet) SetLog(pod *corev1.Pod, container string, previous bool, log string) {
	k.logs.Store(logKey{client.ObjectKeyFromObject(pod), container, previous}, log)
}

func (k *Kubelet) serveLog(w http.ResponseWriter, r *http.Request) {
	switch log, found := k.log(r.Context(), logKey{
		pod:       client.ObjectKey{Namespace: r.PathValue("namespace"), Name: r.PathValue("pod")},
		container: r.PathValue("container"),
		previous:  r.URL.Query().Get("previous") == "true",
	}); {
	case !found:
		http.Error(w, LogSecret, http.StatusBadRequest)
	case !r.URL.Query().Has("sinceSeconds") || !strings.HasPrefix(log, OldLogPrefix):
		_, _ = io.WriteString(w, log)
	}
}

func (k *Kubelet) log(ctx context.Context, key logKey) (log string, found bool) {
	if log, found := k.logs.Load(key); found {
		return log.(string), true
	}
	var pod corev1.Pod
	if err := k.client.Get(ctx, key.pod, &pod); err != nil {
		return "", false
	}
	log, found = pod.Annotations[LogAnnotation]
	return log, found
}

func (k *Kubelet) completeDeletion(ctx context.Context, pod *corev1.Pod) {
	if grace := pod.DeletionGracePeriodSeconds; grace != nil && *grace > 0 {
		// This fails only if the pod has gone already, or the cluster is stopping.
		_ = k.client.Delete(ctx, pod, client.GracePeriodSeconds(0), client.Preconditions{UID: &pod.UID})
	}
}
