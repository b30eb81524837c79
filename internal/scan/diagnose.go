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
	logLines = 40
	// logBytes is generous, because the kubelet cuts off the end, where the cause is.
	logBytes      = 256 << 10
	logTimeout    = 5 * time.Second
	logsPerRunner = 10
	// probation is how long a restarted container must stay up to count as recovered.
	probation = 90 * time.Second
)

// diagnosis finds out why one runner's pods fail or wait.
type diagnosis struct {
	*pass
	subject      *rule.Subject
	scopeCreated time.Time
	logsLeft     int
}

func (p *pass) diagnosePods(ctx context.Context, s *rule.Subject, scopeCreated time.Time) {
	d := diagnosis{pass: p, subject: s, scopeCreated: scopeCreated, logsLeft: logsPerRunner}
	for _, pod := range s.Live.Pods {
		for _, c := range pod.Containers {
			pod.Cause = cmp.Or(pod.Cause, d.cause(ctx, pod, c))
		}
		if pod.Key != "" && !pod.Ready && !pod.HasToken {
			pod.KeyProblem = d.keyProblem(ctx, pod)
		}
	}
}

func (d *diagnosis) cause(ctx context.Context, pod *rule.Pod, c runner.ContainerStatus) rule.Cause {
	// GitHub's run.sh exits 0 on a fatal error, so there a restart is the only sign.
	failed := func(end *runner.Termination) bool {
		return end != nil && (end.ExitCode != 0 || d.subject.Flavor.ForGitHub() && c.Restarts > 0)
	}
	switch running := c.State.Running; {
	case failed(c.State.Terminated):
		return d.crashCause(ctx, pod, c.Name, c.State.Terminated, false)
	case c.State.Waiting != nil && failed(c.LastState.Terminated):
		return d.crashCause(ctx, pod, c.Name, c.LastState.Terminated, true)
	case running == nil:
		return rule.NoCause
	case failed(c.LastState.Terminated) && d.subject.Now.Sub(running.StartedAt) < probation:
		d.subject.Unknown |= rule.Logs | rule.Keys // it may be between two crashes
		return d.causeInLog(ctx, pod, c.Name, false)
	case pod.RunningBefore(d.scopeCreated):
		return d.causeInLog(ctx, pod, c.Name, false)
	}
	return rule.NoCause
}

func (d *diagnosis) crashCause(ctx context.Context, pod *rule.Pod, container string, end *runner.Termination, previous bool) rule.Cause {
	cause := rule.CauseIn(end.Message)
	if cause == rule.NoCause {
		cause = d.causeInLog(ctx, pod, container, previous)
	}
	if cause == rule.NoCause { // a runner that cannot reach its forge fails before it shows what else is wrong
		d.subject.Unknown |= rule.Logs
	}
	return cause
}

func (d *diagnosis) causeInLog(ctx context.Context, pod *rule.Pod, container string, previous bool) rule.Cause {
	if d.logsLeft--; d.logsLeft < 0 {
		return rule.NoCause
	}
	ctx, cancel := context.WithTimeout(ctx, logTimeout)
	defer cancel()
	log, err := d.API.CoreV1().Pods(pod.Reference.Namespace).GetLogs(pod.Reference.Name, &corev1.PodLogOptions{
		Container: container, Previous: previous, TailLines: new(int64(logLines)), LimitBytes: new(int64(logBytes)),
	}).DoRaw(ctx)
	if err != nil {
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
