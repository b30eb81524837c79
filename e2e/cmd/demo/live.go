package main

import (
	"errors"
	"os"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// These scenes need a pod that runs. There is no kubelet, so the demo writes the pod's status and log.

const unlabelled, toolsRepository, toolsRunner = "legacy", "acme/tools", "tools-runner"

func unannotatedRunner(d *demo) {
	d.say("This runner has its own token and no annotation, in a namespace that runnergate does not gate.\n" +
		"The demo plays its kubelet, and registers it with Gitea.")
	d.admitted("kubectl create namespace " + unlabelled)
	d.admitted("kubectl -n "+unlabelled+" apply -f unannotated-runner.yaml", "created")
	d.do(d.startToolsRunner)
	d.do(d.prepareShell)
	d.admitted("runnergate adopt -n "+unlabelled+" --forge-url $FORGE --token-file $WORK/token --out $WORK/adopt",
		"scope: "+toolsRepository, "Safe to enforce once these values are installed.")
	d.passed("Its scope came from Gitea's records, and its patch and the chart's values are written.")
}

func deadRunner(d *demo) {
	d.say("Its repository is deleted, and Gitea forgets the runner. The pod crash-loops.")
	d.do(func() error { return d.stack.Gitea.DeleteRepo(toolsRepository) })
	d.do(func() error {
		status := corev1.ContainerStatus{RestartCount: 12}
		status.State.Waiting = &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}
		status.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{ExitCode: 1}
		return d.setRunner(status, func(string) string {
			return "Error: unknown: rpc error: code = Unauthenticated desc = unregistered runner\n"
		})
	})
	d.show("runnergate scan -n "+unlabelled, 1, []string{"identity-dead"})
	d.passed("scan needs no install or label, and exits 1.")
}

func (d *demo) startToolsRunner() error {
	gitea := d.stack.Gitea
	if err := errors.Join(d.stack.AddKubelet(), gitea.CreateRepo(toolsRepository)); err != nil {
		return err
	}
	token, tokenErr := gitea.RegistrationToken(toolsRepository)
	pod, podErr := d.stack.AwaitPod(d.ctx, unlabelled, "app", toolsRunner)
	if err := errors.Join(tokenErr, podErr); err != nil {
		return err
	}
	runner, err := gitea.Register(token, pod.Name)
	if err != nil {
		return err
	}
	_, err = runner.FetchTask()
	secret := &corev1.Secret{StringData: map[string]string{"token": token}}
	secret.Namespace, secret.Name = unlabelled, toolsRunner
	running := corev1.ContainerStatus{Ready: true}
	running.State.Running = &corev1.ContainerStateRunning{StartedAt: metav1.Now()}
	return errors.Join(err, d.stack.Client.Create(d.ctx, secret), d.setRunner(running, func(name string) string {
		return "runner: " + name + ", with version: v0.2.13, with labels: [linux], declare successfully\n"
	}))
}

// setRunner gives the runner's pod a status, and the log for its name.
func (d *demo) setRunner(status corev1.ContainerStatus, log func(name string) string) error {
	pod, err := d.stack.AwaitPod(d.ctx, unlabelled, "app", toolsRunner)
	if err == nil {
		err = d.stack.Kubelet.Bind(d.ctx, pod)
	}
	if err != nil {
		return err
	}
	d.stack.Kubelet.SetLog(pod, "runner", !status.Ready, log(pod.Name))
	ready := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionFalse, LastTransitionTime: metav1.Now()}
	if status.Name = "runner"; status.Ready {
		ready.Status = corev1.ConditionTrue
	}
	patch := client.MergeFrom(pod.DeepCopy())
	pod.Status.Phase, pod.Status.Conditions = corev1.PodRunning, []corev1.PodCondition{ready}
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{status}
	return d.stack.Client.Status().Patch(d.ctx, pod, patch)
}

// prepareShell lets the commands be shown as a user would type them.
func (d *demo) prepareShell() error {
	token, err := d.stack.WriteFile("token", d.stack.Gitea.Token)
	return errors.Join(err, os.Setenv("WORK", filepath.Dir(token)), os.Setenv("FORGE", d.stack.Gitea.URL),
		os.Setenv("PATH", filepath.Dir(d.stack.Binary)+string(filepath.ListSeparator)+os.Getenv("PATH")))
}
