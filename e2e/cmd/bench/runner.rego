# The baseline's two mutations and its repository check, for OPA, with tokens and claims preloaded.
package runner

main := {
	"apiVersion": "admission.k8s.io/v1",
	"kind": "AdmissionReview",
	"response": object.union({"uid": input.request.uid}, verdict),
}

verdict := {"allowed": false, "status": {"message": concat("; ", deny)}} if {
	count(deny) > 0
} else := {"allowed": true, "patchType": "JSONPatch", "patch": base64.encode(json.marshal(patch))} if {
	count(patch) > 0
} else := {"allowed": true}

tokens := {"acme/widgets": "an-example-token"}

claims := {"ci": {"widgets-work": ["ReadWriteOnce"]}}

repo := input.request.object.metadata.annotations["runnergate.io/scope"] if input.request.kind.kind == "Pod"

deny contains sprintf("repository %s does not exist", [repo]) if not tokens[repo]

patch contains {"op": "replace", "path": "/spec/strategy", "value": {"type": "Recreate"}} if {
	input.request.kind.kind == "Deployment"
	input.request.object.spec.strategy.type != "Recreate"
	some volume in input.request.object.spec.template.spec.volumes
	"ReadWriteOnce" in claims[input.request.namespace][volume.persistentVolumeClaim.claimName]
}

patch contains op if {
	token := tokens[repo]
	some i, container in input.request.object.spec.containers
	container.name == "runner"
	not "GITEA_RUNNER_REGISTRATION_TOKEN" in {e.name | some e in container.env}
	op := {"op": "add", "path": sprintf("/spec/containers/%d/env/-", [i]), "value": {"name": "GITEA_RUNNER_REGISTRATION_TOKEN", "value": token}}
}
