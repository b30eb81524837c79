package scan

import (
	"cmp"
	"context"
	"slices"
	"strconv"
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
	// maxListened bounds the pods of one scan whose log is read although they look well.
	maxListened = 100
	// recently is longer than any runner waits between two tries.
	recently = 2 * time.Minute
	// probation is how long a restarted container must stay up to count as recovered.
	probation = 90 * time.Second
	// sweepTime is how long the token keeper may take to try a new pod's key.
	sweepTime = 30 * time.Second
)

// diagnosis finds out why one runner's pods fail or wait.
type diagnosis struct {
	*pass
	subject      *rule.Subject
	scopeCreated time.Time
	listen       bool // read the logs of pods that look well, too
	logsRead     int
}

// listensTo reports whether to read a runner's logs even if its pods look well. Gitea's
// and Forgejo's stay Ready while they retry a refused token or identity for ever.
func (p *pass) listensTo(s *rule.Subject) bool {
	if s.Flavor != runner.Gitea && s.Flavor != runner.Forgejo {
		return false
	}
	if p.selection.Suspects[s.Metadata.UID] { // or its finding would end for want of a look
		return true
	}
	ready := 0
	for _, pod := range s.Live.Pods {
		if pod.Ready {
			ready++
		}
	}
	if p.listened += min(ready, logsPerRunner); p.listened > maxListened {
		p.noteBecause("the logs of some Ready runners", "there are over "+strconv.Itoa(maxListened)+": scan one namespace at a time")
	}
	return p.listened <= maxListened
}

func (d *diagnosis) run(ctx context.Context) {
	s := d.subject
	for _, pod := range s.Live.Pods {
		for _, c := range pod.Containers {
			pod.Cause = cmp.Or(pod.Cause, d.cause(ctx, pod, c))
		}
		if pod.Cause == rule.ForgeAway {
			s.Unknown |= rule.Logs
		}
		if pod.Key != "" && !pod.Ready && !pod.HasToken {
			pod.KeyProblem = d.keyProblem(ctx, pod)
		}
	}
	// ARC removes a scale set's failed pod at once, so young pods alone do not show that all is well.
	if pods := s.Live.Pods; s.Kind == runner.KindScaleSet && len(pods) > 0 && s.Now.Sub(pods[len(pods)-1].Created) < probation {
		s.Unknown |= rule.Logs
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
		fallthrough
	case d.listen && pod.Ready, pod.RunningBefore(d.scopeCreated):
		return d.causeInLog(ctx, pod, corev1.PodLogOptions{Container: c.Name, SinceSeconds: new(int64(recently.Seconds()))})
	}
	return rule.NoCause
}

func (d *diagnosis) crashCause(ctx context.Context, pod *rule.Pod, container string, end *runner.Termination, previous bool) rule.Cause {
	cause := rule.CauseIn(end.Message)
	if cause == rule.NoCause {
		cause = d.causeInLog(ctx, pod, corev1.PodLogOptions{Container: container, Previous: previous})
	}
	if cause == rule.NoCause { // it may have failed before it got to what was wrong
		d.subject.Unknown |= rule.Logs
	}
	return cause
}

func (d *diagnosis) causeInLog(ctx context.Context, pod *rule.Pod, options corev1.PodLogOptions) rule.Cause {
	if d.logsRead++; d.logsRead > logsPerRunner {
		return rule.NoCause
	}
	ctx, cancel := context.WithTimeout(ctx, logTimeout)
	defer cancel()
	options.TailLines, options.LimitBytes = new(int64(logLines)), new(int64(logBytes))
	log, err := d.API.CoreV1().Pods(pod.Reference.Namespace).GetLogs(pod.Reference.Name, &options).DoRaw(ctx)
	if err != nil {
		d.note("the logs of runners", err)
		// Waiting for a log that will never be read would keep a finding open for good.
		if !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err) {
			d.subject.Unknown |= rule.Logs
		}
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
		if d.subject.Now.Sub(pod.Created) < sweepTime { // a finding is told once, so wait for its cause
			d.subject.Unknown |= rule.Keys
			return ""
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
