package e2e_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runnergate.io/runnergate/internal/testbed/tools"
)

const scopeKey = "runnergate.io/scope"

// template is a pod from which each kind of workload can be made.
type template corev1.PodTemplateSpec

// giteaRunner is well-formed, so it draws no warning.
func giteaRunner(name, scope string) template {
	p := plainPod(name)
	p.Annotations = map[string]string{scopeKey: scope}
	p.Spec.TerminationGracePeriodSeconds = new(int64(3600))
	p.Spec.Containers = []corev1.Container{{Name: "runner", Image: "gitea/act_runner:0.2.13"}}
	return p
}

func plainPod(name string) template {
	return template{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": name}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "web", Image: "nginx"}}},
	}
}

func (p template) copy() template { return template(*(*corev1.PodTemplateSpec)(&p).DeepCopy()) }

func (p template) annotated(key, value string) template {
	p = p.copy()
	metav1.SetMetaDataAnnotation(&p.ObjectMeta, key, value)
	return p
}

func (p template) labelled(key, value string) template {
	p = p.copy()
	p.Labels[key] = value
	return p
}

func (p template) withEnv(env ...corev1.EnvVar) template {
	p = p.copy()
	p.Spec.Containers[0].Env = append(p.Spec.Containers[0].Env, env...)
	return p
}

func (p template) withImage(image string) template {
	p = p.copy()
	p.Spec.Containers[0].Image = image
	return p
}

func (p template) withScript(script string) template {
	p = p.copy()
	p.Spec.Containers[0].Command = []string{"sh", "-c", script}
	return p
}

func (p template) withSidecar(container corev1.Container) template {
	p = p.copy()
	p.Spec.Containers = append(p.Spec.Containers, container)
	return p
}

func (p template) meta() metav1.ObjectMeta { return metav1.ObjectMeta{Name: p.Labels["app"]} }

func (p template) selector() *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: p.Labels}
}

func (p template) pod() *corev1.Pod {
	p = p.copy()
	p.Name = p.meta().Name
	return &corev1.Pod{ObjectMeta: p.ObjectMeta, Spec: p.Spec}
}

func (p template) deployment() *appsv1.Deployment {
	return &appsv1.Deployment{
		ObjectMeta: p.meta(), Spec: appsv1.DeploymentSpec{Selector: p.selector(), Template: corev1.PodTemplateSpec(p)},
	}
}

func (p template) replicaSet() *appsv1.ReplicaSet {
	return &appsv1.ReplicaSet{
		ObjectMeta: p.meta(), Spec: appsv1.ReplicaSetSpec{Selector: p.selector(), Template: corev1.PodTemplateSpec(p)},
	}
}

func (p template) daemonSet() *appsv1.DaemonSet {
	return &appsv1.DaemonSet{
		ObjectMeta: p.meta(), Spec: appsv1.DaemonSetSpec{Selector: p.selector(), Template: corev1.PodTemplateSpec(p)},
	}
}

// statefulSet has the claim template "state".
func (p template) statefulSet() *appsv1.StatefulSet {
	p = p.copy()
	p.Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "state", MountPath: "/data"}}
	return &appsv1.StatefulSet{ObjectMeta: p.meta(), Spec: appsv1.StatefulSetSpec{
		Selector:             p.selector(),
		Template:             corev1.PodTemplateSpec(p),
		VolumeClaimTemplates: []corev1.PersistentVolumeClaim{*claim("state")},
	}}
}

func (p template) job() *batchv1.Job {
	p.Spec.RestartPolicy = corev1.RestartPolicyNever
	return &batchv1.Job{ObjectMeta: p.meta(), Spec: batchv1.JobSpec{Template: corev1.PodTemplateSpec(p)}}
}

func (p template) cronJob() *batchv1.CronJob {
	return &batchv1.CronJob{ObjectMeta: p.meta(), Spec: batchv1.CronJobSpec{
		Schedule:    "0 0 29 2 *",
		JobTemplate: batchv1.JobTemplateSpec{Spec: p.job().Spec},
	}}
}

func claim(name string) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources: corev1.VolumeResourceRequirements{
				Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")},
			},
		},
	}
}

func exampleFile(t *testing.T, name string) string {
	return checkoutFile(t, "manifests/examples/"+name)
}

func corpusFile(t *testing.T, name string) string {
	return checkoutFile(t, "internal/runner/testdata/corpus/"+name)
}

func checkoutFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(tools.Root(), path))
	require.NoError(t, err)
	return string(text)
}
