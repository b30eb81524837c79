package scan

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runnergate.io/runnergate/internal/rule"
	"runnergate.io/runnergate/internal/runner"
	"runnergate.io/runnergate/internal/scope"
)

const (
	logLines      = 40
	logBytes      = 16 << 10
	logTimeout    = 5 * time.Second
	logsPerRunner = 10
	// probation is how long a restarted container must stay up to count as recovered.
	probation = 90 * time.Second
)

func podOf(w *runner.Workload, status *runner.Status) *rule.Pod {
	owner := w.Metadata.Controller()
	pod := &rule.Pod{
		Reference:   w.Reference(),
		Created:     w.Metadata.Created,
		Ready:       status.Holds("Ready"),
		Unscheduled: status.Condition("PodScheduled").Status == "False",
		// A Job would count the deletion as a failure, and a generic ephemeral claim would go with its pod.
		Disposable: owner != nil && owner.Kind != runner.KindJob &&
			!slices.ContainsFunc(w.Pod.Volumes, func(v runner.Volume) bool { return v.Ephemeral != nil }),
	}
	if w.Flavor == runner.ARCLegacy {
		pod.TokenExpires, _ = time.Parse(time.RFC3339, w.Metadata.Annotations[runner.ARCTokenExpiryAnnotation]) // zero without one
	}
	if slot := w.Registration.Slot; slot.Found() && slot.Sets(slot.Env) {
		if key := slot.Container.Env[slot.EnvIndex(slot.Env)].SecretKey(); key.Name == scope.SecretName {
			pod.Key = key.Key
		}
	}
	runners := w.RunnerContainers()
	for _, c := range slices.Concat(status.InitContainers, status.Containers) {
		if c.State.Waiting != nil {
			pod.Waiting = cmp.Or(pod.Waiting, c.State.Waiting.Reason)
		}
		if len(runners) == 0 || slices.ContainsFunc(runners, func(r runner.Placed) bool { return r.Name == c.Name }) {
			pod.Containers = append(pod.Containers, c)
		}
	}
	return pod
}

// diagnosePods finds out why a runner's pods fail or wait.
func (p *pass) diagnosePods(ctx context.Context, s *rule.Subject) {
	d := diagnosis{pass: p, subject: s, logsLeft: logsPerRunner}
	for _, pod := range s.Live.Pods {
		for _, c := range pod.Containers {
			pod.Cause = cmp.Or(pod.Cause, d.cause(ctx, pod, c))
		}
		if pod.Key != "" && !pod.Ready {
			pod.KeyProblem = d.keyProblem(ctx, pod)
		}
	}
}

type diagnosis struct {
	*pass
	subject  *rule.Subject
	logsLeft int
}

func (d *diagnosis) cause(ctx context.Context, pod *rule.Pod, c runner.ContainerStatus) rule.Cause {
	// GitHub's run.sh exits 0 on a fatal error, so there a restart is the only sign.
	failed := func(end *runner.Termination) bool {
		return end != nil && (end.ExitCode != 0 || d.subject.Flavor.ForGitHub() && c.Restarts > 0 && !pod.Ready)
	}
	switch running := c.State.Running; {
	case failed(c.State.Terminated):
		return d.causeIn(ctx, pod, c.Name, c.State.Terminated.Message, false)
	case c.State.Terminated != nil || !failed(c.LastState.Terminated):
		return rule.NoCause
	case running == nil:
		return d.causeIn(ctx, pod, c.Name, c.LastState.Terminated.Message, true)
	case d.subject.Now.Sub(running.StartedAt) < probation:
		d.subject.Unknown |= rule.Logs // it may be between two crashes
		return d.causeIn(ctx, pod, c.Name, "", false)
	}
	return rule.NoCause
}

// causeIn matches the termination message, or else the end of the log.
func (d *diagnosis) causeIn(ctx context.Context, pod *rule.Pod, container, message string, previous bool) rule.Cause {
	if cause := rule.CauseIn(message); cause != rule.NoCause {
		return cause
	}
	if d.logsLeft--; d.logsLeft < 0 {
		return rule.NoCause
	}
	ctx, cancel := context.WithTimeout(ctx, logTimeout)
	defer cancel()
	log, err := d.API.CoreV1().Pods(pod.Reference.Namespace).GetLogs(pod.Reference.Name, &corev1.PodLogOptions{
		Container: container, Previous: previous, TailLines: new(int64(logLines)), LimitBytes: new(int64(logBytes)),
	}).DoRaw(ctx)
	// The kubelet answers 200 with this text for a container that it has just removed.
	if err != nil || strings.HasPrefix(string(log), "unable to retrieve container logs") {
		d.subject.Unknown |= rule.Logs
		d.note("the logs of failing pods", err)
		return rule.NoCause
	}
	return rule.CauseIn(string(log))
}

func (d *diagnosis) keyProblem(ctx context.Context, pod *rule.Pod) string {
	namespace := pod.Reference.Namespace
	filled, err := d.keys.Get(namespace, func() (map[string]bool, error) { return d.filledKeys(ctx, namespace) })
	if err != nil {
		d.note("Secret "+scope.SecretName, err)
		if !slices.ContainsFunc(pod.Containers, waitsForSecret) {
			d.subject.Unknown |= rule.Keys
			return ""
		}
	}
	if filled[pod.Key] {
		return ""
	}
	if d.KeyProblem != nil {
		if problem := d.KeyProblem(namespace, pod.Key); problem != nil {
			return problem.Error()
		}
	}
	return "its key is missing or blank"
}

func waitsForSecret(c runner.ContainerStatus) bool {
	return c.State.Waiting != nil && strings.Contains(c.State.Waiting.Message, scope.SecretName)
}

// filledKeys keeps which keys hold a token, and not the tokens.
func (p *pass) filledKeys(ctx context.Context, namespace string) (map[string]bool, error) {
	secret, err := p.API.CoreV1().Secrets(namespace).Get(ctx, scope.SecretName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	filled := map[string]bool{}
	for key, token := range secret.Data {
		filled[key] = len(token) > 0
	}
	return filled, nil
}
