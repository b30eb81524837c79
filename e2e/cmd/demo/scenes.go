package main

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"runnergate.io/runnergate/e2e/sandbox"
)

var scenes = []struct {
	title, topic string
	play         func(*demo)
}{
	{"A rollout that would hang is fixed", "recreate-strategy", stalledRollout},
	{"A runner with no token gets one", "registration-token", missingToken},
	{"A runner for a deleted repository is refused", "scope-missing", orphanedRunner},
	{"A volume is saved from being stranded", "claim-reuse", strandedVolume},
	{"Audit mode only tells", "runnergate.io/mode=audit", auditMode},
	{"The scope of a runner with no annotation is found", "runnergate adopt", unannotatedRunner},
	{"A dead runner is reported", "identity-dead", deadRunner},
}

func stalledRollout(d *demo) {
	d.say("This runner keeps its state on a ReadWriteOnce claim. In a rolling update, the new pod\n" +
		"would wait for a volume that the old pod never gives up.")
	d.admitted("kubectl -n ci apply -f runner.yaml", "recreate-strategy")
	d.admitted("kubectl -n ci get deployment -o custom-columns=NAME:.metadata.name,STRATEGY:.spec.strategy.type",
		"Recreate")
	d.admitted("kubectl -n ci apply -f runner.yaml", "deployment.apps/widgets-runner unchanged")
	d.passed("The old pod will stop first, and applying again changes nothing.")
}

func missingToken(d *demo) {
	d.say("The same manifest holds no token, only the annotation runnergate.io/scope: acme/widgets.\n" +
		"Its pod got a reference to a Secret that runnergate keeps fresh.")
	d.soon("kubectl -n ci describe pods | grep TOKEN", "GITEA_RUNNER_REGISTRATION_TOKEN", sandbox.TokenSecret)
	d.do(func() error {
		pod, err := d.stack.AwaitPod(d.ctx, "ci", "app", "widgets-runner")
		if err != nil {
			return err
		}
		token, err := d.stack.TokenOf(d.ctx, pod)
		if err == nil {
			_, err = d.stack.Gitea.Register(token, pod.Name)
		}
		return err
	})
	d.passed("The demo read that key, as a kubelet would, and Gitea registered a runner with it.")
}

func orphanedRunner(d *demo) {
	d.say("There is no repository acme/gadgets on Gitea any more, but its runner is still in Git. " +
		"It could only crash-loop.")
	d.refused("kubectl -n ci apply -f orphaned-runner.yaml", "scope-missing")
	d.say("Someone creates the repository again.")
	d.do(func() error { return d.stack.Gitea.CreateRepo("acme/gadgets") })
	d.admitted("kubectl -n ci apply -f orphaned-runner.yaml", "created")
	d.passed("Refused on Gitea's own word, and admitted the moment that changed.")
}

func strandedVolume(d *demo) {
	const apply, claim = "kubectl -n ci apply -f statefulset-runner.yaml", "state-acme-runner-0"
	var volume string
	d.say("A StatefulSet runner gets a volume. Later it is deleted with its claim, and the volume stays.")
	d.admitted(apply)
	d.do(func() (err error) {
		volume, err = d.stack.Provision(d.ctx, "ci", claim, corev1.PersistentVolumeReclaimRetain)
		return err
	})
	d.admitted("kubectl -n ci delete statefulset,pvc -l app=acme-runner --cascade=foreground", "statefulset", claim)
	d.soon("kubectl get pv -o custom-columns=NAME:.metadata.name,STATUS:.status.phase,CLAIM:.spec.claimRef.name",
		"Released")

	d.say("Applied again, it would get a new, empty volume, and the old one would stay Released for good.")
	denial := d.refused(apply, "claim-reuse")
	d.say("We want the data, so we run the Rebind command.")
	for _, command := range sandbox.Commands(denial, "Rebind") {
		d.admitted(command)
	}
	d.admitted(apply, "created")
	d.soon("kubectl -n ci get pvc "+claim+
		" -o custom-columns=NAME:.metadata.name,STATUS:.status.phase,VOLUME:.spec.volumeName", "Bound", volume)
	d.passed(fmt.Sprintf("The new claim has its old volume, %s.", volume))
}

func auditMode(d *demo) {
	d.say("acme/gadgets is deleted once more. This time its runner goes to the audited namespace.")
	d.do(func() error { return d.stack.Gitea.DeleteRepo("acme/gadgets") })
	d.do(func() error { // runnergate remembers for a few seconds that a repository exists
		const probe = "kubectl -n ci-trial apply -f orphaned-runner.yaml --dry-run=server"
		return sandbox.Await(d.ctx, "the deletion to be seen", func() error {
			return expect(probe, d.shell(probe), 0, []string{"scope-missing"})
		})
	})
	d.admitted("kubectl -n ci-trial apply -f orphaned-runner.yaml", "Warning: scope-missing", "created")
	d.say("Flux and Argo CD hide warnings, so the verdict is also an Event.")
	d.soon("kubectl -n ci-trial get events --field-selector reason=ScopeMissing "+
		"-o custom-columns=OBJECT:.involvedObject.name,MESSAGE:.message", "scope-missing")
	d.passed("Nothing was denied or changed, and you know what enforcing would do.")
}
