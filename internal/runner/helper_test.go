package runner

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestForeignContainersAndTheDockerDaemon(t *testing.T) {
	const helper, docker, foreign = "helper", "docker", "foreign"
	for container, want := range map[string]string{
		"image: 'docker:28-dind'": docker,
		"image: 'mirror/library/docker:dind-rootless', args: [--mtu=1400]":                         docker,
		"image: 'docker:dind', command: [sh, -c, 'iptables -F; exec dockerd-entrypoint.sh']":       docker,
		"image: '" + giteaImage + "', command: [dockerd-entrypoint.sh]":                            docker,
		"image: quay.io/podman/stable, command: [podman, system, service, --time=0]":               docker,
		"image: 'moby/buildkit:rootless', args: [--addr, 'tcp://0.0.0.0:1234']":                    helper,
		"image: ours/tools, command: [rootlesskit, buildkitd]":                                     helper,
		"image: 'docker:28-cli', command: [sh, -c, 'while sleep 9; do docker system prune; done']": helper,
		"image: '" + forgejoImage + "', command: [forgejo-runner, cache-server]":                   helper,
		"image: busybox, args: [sh, -c, 'chown 1000 /data']":                                       helper,
		"image: ours/tools, command: [tail, -F, /data/log]":                                        helper,

		"image: 'gitea/gitea:1.25'":                                     foreign,
		"image: codeberg.org/forgejo/forgejo, command: [sleep, '1000']": foreign,
		"image: postgres":                                               foreign,
		"image: ours/app":                                               foreign,
		"image: ours/app, args: [--port=80]":                            foreign,
		"image: ours/app, args: [test]":                                 foreign,
		"image: busybox, command: [httpd, -f]":                          foreign,
		"image: busybox, command: [sh, /files/start.sh]":                foreign,
		"image: ours/docker-registry":                                   foreign,
		"image: '" + giteaImage + "'":                                   foreign,
		"image: '" + forgejoImage + "', args: [forgejo-runner, daemon]": foreign,
	} {
		for _, members := range []string{
			"containers: [" + giteaRunner + ", {name: x, " + container + "}]",
			"containers: [" + giteaRunner + "], initContainers: [{name: x, restartPolicy: Always, " + container + "}]",
		} {
			w := podFrom(t, members)
			assert.Equal(t, want == foreign, len(w.ForeignContainers()) > 0, members)
			daemon, found := w.DockerDaemon()
			if assert.Equal(t, want == docker, found, members) && found {
				assert.Equal(t, "x", daemon.Name)
			}
		}
	}
}

func TestWhichContainerCountsAsTheRunner(t *testing.T) {
	const dind, unknown = "{name: d, image: 'docker:dind'}", "{name: u, image: ours/worker}"
	register := "initContainers: [" + scripted("i", forgejoImage, "forgejo-runner register --token $T") + "], "
	for members, want := range map[string][]string{
		"containers: [" + unknown + "]":                                        nil,
		"containers: [" + dind + ", " + unknown + "]":                          nil,
		"containers: [{name: g, image: gitea/gitea}]":                          {"g"},
		"containers: [{name: p, image: bitnami/postgresql}]":                   {"p"},
		"containers: [" + unknown + ", {name: v, image: ours/app}]":            {"u", "v"},
		"containers: [{name: g, image: gitea/gitea}, " + giteaRunner + "]":     {"g"},
		"containers: [" + giteaRunner + "], initContainers: [" + unknown + "]": {"u"},
		register + "containers: [" + forgejoDaemon + "]":                       nil,
		register + "containers: [{name: u, image: ours/job, " + mounts + "}]":  nil,
		register + "containers: [" + unknown + "]":                             {"u"},

		"containers: [" + scripted("g", "gitea/gitea", "gitea web & act_runner daemon") + "]": {"g"},
	} {
		assert.Equal(t, want, podFrom(t, members).ForeignContainers(), members)
	}
	_, found := podFrom(t, "containers: ["+scripted("ci", giteaImage, "dockerd & run.sh")+"]").DockerDaemon()
	assert.False(t, found, "a daemon in the runner's own container")

	legacy := decode(t, `{apiVersion: actions.summerwind.dev/v1alpha1, kind: Runner,
  spec: {containers: [{name: runner}, {name: docker}], sidecarContainers: [{name: db}]}}`)
	assert.Equal(t, []string{"db"}, Read(&legacy.Object).ForeignContainers())
	assert.Equal(t, []string{"ci"}, Read(podOf(running("nginx", "", ""))).ForeignContainers())
}
