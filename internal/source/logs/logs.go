// Package logs finds why runners fail. It matches their logs against fixed strings, and keeps no part of them.
package logs

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"runnergate.io/runnergate/internal/facts"
	"runnergate.io/runnergate/internal/object"
)

const (
	tailLines = 40
	// maxBytes is generous, because the kubelet cuts off the end, where the cause is.
	maxBytes = 256 << 10
	timeout  = 5 * time.Second
	// maxCrashLogs bounds the logs of crashed containers that are read for one runner.
	maxCrashLogs = 10
	// recentSeconds is longer than any runner waits between two tries.
	recentSeconds = 120
)

// Reader reads logs for one scan.
type Reader struct {
	Pods corev1client.PodsGetter
	// Note records a failure to read, and returns an error that is safe to print.
	Note func(what string, cause error) error
	// Rotation, if set, limits the Ready pods whose logs are read.
	Rotation *Rotation
}

// runnerLogs reads the logs of one runner.
type runnerLogs struct {
	*Reader
	subject   *facts.Subject
	crashLogs int
}

// AddCauses implements policy.Logs. Its error says why a pod without a cause may still have one.
func (r *Reader) AddCauses(ctx context.Context, s *facts.Subject) (unknown error) {
	one, pods := runnerLogs{Reader: r, subject: s}, s.Pods
	if s.Listener != nil && !s.Listener.Ready {
		pods = append(slices.Clone(pods), s.Listener)
	}
	for _, pod := range pods {
		err := one.addCause(ctx, pod)
		if pod.Failed && s.Spec.Suspend { // it is not meant to run, so an unexplained failure leaves nothing in doubt
			continue
		}
		unknown = cmp.Or(unknown, err)
		if pod.Cause == facts.ForgeUnreachable {
			unknown = cmp.Or(unknown, errors.New("it cannot reach the forge"))
		}
	}
	// ARC removes a scale set's failed pod at once, so young pods alone do not show that all is well.
	if n := len(s.Pods); s.Kind == object.KindScaleSet && n > 0 && s.Now.Sub(s.Pods[n-1].Created) < facts.RecoveryTime {
		unknown = cmp.Or(unknown, errors.New("all of its pods have only just started"))
	}
	return unknown
}

func (r *runnerLogs) addCause(ctx context.Context, pod *facts.Pod) (unknown error) {
	for _, c := range pod.Containers {
		cause, err := r.cause(ctx, pod, c)
		pod.Cause, unknown = cmp.Or(pod.Cause, cause), cmp.Or(unknown, err)
	}
	r.Rotation.record(pod, unknown)
	return unknown
}

func (r *runnerLogs) cause(ctx context.Context, pod *facts.Pod, c object.ContainerStatus) (facts.Cause, error) {
	s := r.subject
	recent := corev1.PodLogOptions{Container: c.Name}
	if !s.Flavor.ForGitHub() { // GitHub's runner says only once that it has lost its connection, or has it again
		recent.SinceSeconds = new(int64(recentSeconds))
	}
	// A container that keeps exiting with code 0 may fail at each start, or may run one job each time.
	failed := func(end *object.Termination) bool { return s.IsCrash(end) || end != nil && c.Restarts > 0 }
	switch {
	case c.Init && c.Completed():
	case failed(c.State.Terminated):
		return r.crashCause(ctx, pod, c.State.Terminated, corev1.PodLogOptions{Container: c.Name})
	case c.State.Waiting != nil && failed(c.LastState.Terminated):
		return r.crashCause(ctx, pod, c.LastState.Terminated, corev1.PodLogOptions{Container: c.Name, Previous: true})
	case s.JustRestarted(c):
		cause, _ := r.read(ctx, pod, recent)
		return cause, facts.ErrJustRestarted
	case c.State.Running == nil:
	case !pod.Ready && (c.Init || s.IsDown(pod)), s.ScopeVisible() && pod.RunningBefore(s.Answer.Created):
		return r.read(ctx, pod, recent)
	case pod.Ready: // it may be retrying for ever
		if due, err := r.Rotation.isDue(pod); !due {
			return facts.NoCause, err
		}
		return r.read(ctx, pod, recent)
	}
	return facts.NoCause, nil
}

func (r *runnerLogs) crashCause(
	ctx context.Context, pod *facts.Pod, end *object.Termination, options corev1.PodLogOptions,
) (cause facts.Cause, err error) {
	if cause = CauseIn(end.Message); cause != facts.NoCause {
		return cause, nil
	}
	if r.crashLogs++; r.crashLogs > maxCrashLogs {
		return facts.NoCause, errors.New("too many of its containers have exited to read every log")
	}
	cause, err = r.read(ctx, pod, options)
	if cause == facts.NoCause && end.ExitCode != 0 { // it may have failed before it got to what was wrong
		err = cmp.Or(err, errors.New("its log does not show why it crashed"))
	}
	return cause, err
}

func (r *Reader) read(ctx context.Context, pod *facts.Pod, options corev1.PodLogOptions) (facts.Cause, error) {
	options.TailLines, options.LimitBytes = new(int64(tailLines)), new(int64(maxBytes))
	log, err := r.get(ctx, pod, options)
	return CauseIn(log), err
}

func (r *Reader) get(ctx context.Context, pod *facts.Pod, options corev1.PodLogOptions) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	log, err := r.Pods.Pods(pod.Reference.Namespace).GetLogs(pod.Reference.Name, &options).DoRaw(ctx)
	if apierrors.IsNotFound(err) {
		return "", nil // the pod has gone since it was listed
	} else if err != nil {
		return "", r.Note("the logs of runners", err)
	}
	return string(log), nil
}
