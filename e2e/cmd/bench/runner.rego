# The two mutations and the repository check, for OPA. Tokens and claims are preloaded.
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

repo := input.request.object.metadata.annotations["runnergate.io/scope"] if input.request.kind.kind == "Pod"

# As in runnergate, the forge is asked whether the repository exists, and its answer is cached.
deny contains sprintf("repository %s does not exist", [repo]) if {
	http.send({
		"method": "GET",
		"url": sprintf("%s/api/v1/repos/%s", [data.forge.url, repo]),
		"headers": {"Authorization": data.forge.authorization},
		"timeout": "2s",
		"raise_error": false,
		"force_cache": true,
		"force_cache_duration_seconds": 300,
	}).status_code == 404
}

patch contains {"op": "replace", "path": "/spec/strategy", "value": {"type": "Recreate"}} if {
	input.request.kind.kind == "Deployment"
	input.request.object.spec.strategy.type != "Recreate"
	some volume in input.request.object.spec.template.spec.volumes
	"ReadWriteOnce" in data.claims[input.request.namespace][volume.persistentVolumeClaim.claimName]
}

patch contains op if {
	token := data.tokens[repo]
	some i, container in input.request.object.spec.containers
	container.name == "runner"
	not "GITEA_RUNNER_REGISTRATION_TOKEN" in {e.name | some e in container.env}
	op := {"op": "add", "path": sprintf("/spec/containers/%d/env/-", [i]), "value": {"name": "GITEA_RUNNER_REGISTRATION_TOKEN", "value": token}}
}
