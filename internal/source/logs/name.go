package logs

import (
	"context"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"runnergate.io/runnergate/internal/facts"
)

var startLine = regexp.MustCompile(`runner: (.{1,255}?), with [^\n]*declared? successfully`)

// RegisteredName returns the name that a Gitea or Forgejo runner logs when it starts, or "". It is only for matching.
func (r *Reader) RegisteredName(ctx context.Context, pod *facts.Pod) (string, error) {
	const headBytes = 32 << 10
	for _, c := range pod.Containers {
		if c.State.Running == nil {
			continue
		}
		log, err := r.get(ctx, pod, corev1.PodLogOptions{Container: c.Name, LimitBytes: new(int64(headBytes))})
		if m := startLine.FindStringSubmatch(log); m != nil {
			return strings.Clone(m[1]), nil
		} else if err != nil {
			return "", err
		}
	}
	return "", nil
}

// LastCause returns what the end of a running runner's log shows, however long ago that was written.
func (r *Reader) LastCause(ctx context.Context, pod *facts.Pod) (facts.Cause, error) {
	for _, c := range pod.Containers {
		if c.State.Running == nil {
			continue
		}
		if cause, err := r.read(ctx, pod, corev1.PodLogOptions{Container: c.Name}); cause != facts.NoCause || err != nil {
			return cause, err
		}
	}
	return facts.NoCause, nil
}
