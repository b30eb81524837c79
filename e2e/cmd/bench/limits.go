package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runnergate.io/runnergate/e2e/sandbox"
	"runnergate.io/runnergate/internal/testbed/process"
)

const (
	capBytes                = 512 << 20 // the chart's limit
	serverLimit, checkLimit = 256, 512  // MiB
	atOnce                  = 64
	recordedScript          = "until nc -z 127.0.0.1 2375; do sleep 1; done; exec run.sh"
)

// longScript is 1 MB of short commands, which is the most work for a parser.
var longScript = strings.Repeat("a=$b; c d; ", 90_000) + recordedScript

// limitsRun sends inputs that are meant to use much memory, each to a new process under the cap.
type limitsRun struct {
	*site
	cap  memoryCap
	rows []string
}

func (b *bench) limits(ctx context.Context) error {
	progress("starting a cluster for the largest inputs")
	s, err := b.newSite(ctx, size{})
	if err != nil {
		return err
	}
	l := &limitsRun{site: s, rows: []string{"input\tseconds\tpeak\tlimit\t"}}
	title := "Peak resident memory in MiB, in a cgroup of 512 MiB"
	if l.cap, err = newMemoryCap(capBytes); err != nil {
		title = fmt.Sprintf("Peak resident memory in MiB, with NO CAP, because no cgroup could be made (%v)", err)
	}
	err = errors.Join(l.largeReviews(ctx), l.releasedVolumes(ctx), l.storedScripts(ctx), l.largeDocuments())
	table(title, l.rows...)
	return errors.Join(err, l.cap.remove(), s.RemoveReplica(s.Replicas()[0]))
}

func (l *limitsRun) record(name string, start time.Time, peak, limit float64, err error) error {
	if peak > limit {
		err = errors.Join(err, fmt.Errorf("%.0f MiB is over the limit of %.0f", peak, limit))
	}
	l.rows = append(l.rows,
		fmt.Sprintf("%s\t%.1f\t%.0f\t%.0f\t%s", name, time.Since(start).Seconds(), peak, limit, met(err == nil)))
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// serve records the peak of a new leader that does the work.
func (l *limitsRun) serve(ctx context.Context, name string, work func(*sandbox.Replica) error) error {
	command := l.cap.wrap(l.Binary, "serve", "--leader-elect=false")
	replica, err := l.startReplica(ctx, scanEvery(often), command[0], command[1:]...)
	if err != nil {
		return err
	}
	defer replica.Kill()
	start := time.Now()
	workErr := work(replica)
	_, peak, err := mebibytes(replica.Pid())
	return l.record(name, start, peak, serverLimit, errors.Join(workErr, err, l.checkGoLimit(ctx, replica)))
}

func (l *limitsRun) checkGoLimit(ctx context.Context, replica *sandbox.Replica) error {
	page, err := replica.Metrics(ctx)
	if err != nil || l.cap.dir == "" {
		return err
	}
	limit, err := sandbox.Sum(page, "go_gc_gomemlimit_bytes", nil)
	if limit < capBytes/2 || limit > capBytes {
		return errors.Join(err, fmt.Errorf("the Go memory limit is %.0f bytes, which is not from the cap", limit))
	}
	return err
}

func (l *limitsRun) burst(ctx context.Context, name, path string, r review) error {
	return l.serve(ctx, name, func(replica *sandbox.Replica) error {
		return inParallel(atOnce, atOnce, func(int) error { return l.serverOf(replica).send(ctx, path, r) })
	})
}

func wasChecked(text string) bool { return !strings.Contains(text, "without checking") }

// nothingOrBusy allows for a slow machine, on which the last of such reviews wait too long to be decoded.
func nothingOrBusy(text string) bool {
	return text == "" || strings.Contains(text, "waiting for memory")
}

func (l *limitsRun) largeReviews(ctx context.Context) error {
	entries := func(n int) []byte {
		return recorded("claim.json", `"volumeMode":`, `"volumeClaimTemplates":[{}`+strings.Repeat(",{}", n)+`],"a":`)
	}
	return errors.Join(
		l.burst(ctx, "64 pods at once, each with a 1 MB script", mutate,
			review{body: recorded("pod.json", recordedScript, longScript), says: wasChecked}),
		l.burst(ctx, "64 reviews at once, each of 500,000 empty entries", validate,
			review{body: entries(500_000), has: "more fields and list entries"}),
		l.burst(ctx, "64 reviews at once, each with as many entries as are decoded", validate,
			review{body: entries(15_000), says: nothingOrBusy}))
}

func (l *limitsRun) releasedVolumes(ctx context.Context) error {
	err := l.store(ctx, 2000, func(i int) []client.Object {
		return []client.Object{volume(fmt.Sprint("old-", i), "ci", "reused", "long-gone", corev1.VolumeReleased)}
	})
	return errors.Join(err, l.burst(ctx, "64 claims at once, whose name 2,000 Released volumes have", validate,
		review{body: recorded("claim.json", "widgets-work", "reused"), denied: true, has: "claim-reuse"}))
}

func scriptedPod() corev1.PodTemplateSpec {
	template := recordedDeployment.Spec.Template.DeepCopy()
	template.Spec.Containers[0].Command[2], template.Spec.RestartPolicy = longScript, corev1.RestartPolicyNever
	return *template
}

func (l *limitsRun) storedScripts(ctx context.Context) (err error) {
	for i := range 6 {
		job := &batchv1.CronJob{ObjectMeta: newMeta(auditNamespace, fmt.Sprint("scripted-", i))}
		job.Spec.Schedule, job.Spec.JobTemplate.Spec.Template = "0 0 29 2 *", scriptedPod()
		err = errors.Join(err, l.store(ctx, 1, func(int) []client.Object { return []client.Object{job} }))
	}
	return errors.Join(err, l.serve(ctx, "three scans of six CronJobs, each with a 1 MB script",
		func(replica *sandbox.Replica) error { return awaitScans(ctx, replica, 3) }))
}

func (l *limitsRun) largeDocuments() error {
	pod, err := json.Marshal(corev1.Pod{
		TypeMeta: recordedPod.TypeMeta, ObjectMeta: newMeta("ci", "scripted"), Spec: scriptedPod().Spec,
	})
	var keys strings.Builder
	for i := range 240_000 {
		fmt.Fprintf(&keys, "  key%07d: %s\n", i, strings.Repeat("x", 52))
	}
	return errors.Join(err,
		l.check("check, a 16 MB List of pods with 1 MB scripts",
			"apiVersion: v1\nkind: List\nitems:\n"+strings.Repeat("- "+string(pod)+"\n", 16)),
		l.check("check, a 16 MB document of 240,000 keys",
			"apiVersion: v1\nkind: ConfigMap\nmetadata: {name: large}\ndata:\n"+keys.String()))
}

// check samples the peak until the command ends. The figure that wait(2) reports would include this process's own.
func (l *limitsRun) check(name, document string) error {
	file, err := l.WriteFile("large.yaml", document)
	if err != nil {
		return err
	}
	command, start := l.cap.wrap(l.Binary, "check", "-f", file), time.Now()
	running, err := process.Start(filepath.Join(l.Dir, "check.log"), command[0], command[1:]...)
	if err != nil {
		return err
	}
	for highest := 0.0; ; {
		select {
		case <-running.Exited():
			if err = running.Stop(); err != nil {
				err = fmt.Errorf("%w: %.2000s", err, running.Log())
			}
			return l.record(name, start, highest, checkLimit, err)
		case <-time.After(2 * time.Millisecond):
			_, peak, _ := mebibytes(running.Pid()) // zero once it has ended
			highest = max(highest, peak)
		}
	}
}
