# chart with a native Docker sidecar: gitea, runner/GITEA_RUNNER_REGISTRATION_TOKEN, docker in dind, gitea-http:3000
initContainers:
  - name: wait
    image: busybox:1.37
    command: [sh, -c, 'while ! nc -z gitea-http 3000; do echo "waiting ($(date))"; sleep 5; done']
  - {name: dind, image: "docker:28-dind", restartPolicy: Always, args: [dockerd, --mtu=1400]}
containers:
  - name: runner
    image: docker.gitea.com/act_runner:0.2.13
    env: [{name: GITEA_INSTANCE_URL, value: "http://gitea-http:3000"}]
---
# retries in a function: forgejo, join/RUNNER_SECRET, docker in daemon, no address
initContainers:
  - name: join
    image: code.forgejo.org/forgejo/runner:9
    command: [/bin/bash, -euo, pipefail, -c]
    args:
      - |
        retry() { for i in $(seq 1 5); do "$@" && return; sleep $((i * 2)); done; return 1; }
        [[ -s .runner ]] || retry forgejo-runner register --no-interactive \
          --instance "${FORGEJO_INSTANCE_URL%/}" --token "${RUNNER_SECRET}" --name "$(hostname)"
        forgejo-runner generate-config > config.yml
        sed -i -e "s|network: .*|network: host|" config.yml
    env:
      - {name: FORGEJO_INSTANCE_URL, value: "https://git.example.com"}
      - {name: RUNNER_SECRET, valueFrom: {secretKeyRef: {name: ci, key: token}}}
    volumeMounts: [{name: data, mountPath: /data}]
containers:
  - name: runner
    image: code.forgejo.org/forgejo/runner:9
    command: [sh, -c, "while ! nc -z localhost 2376 </dev/null; do sleep 5; done; forgejo-runner --config config.yml daemon"]
    volumeMounts: [{name: data, mountPath: /data}]
  - {name: daemon, image: "docker.io/library/docker:28.3.0-dind"}
---
# clean-up on exit: github, runner/REG_TOKEN, https://github.com/acme/widgets
containers:
  - name: runner
    image: ghcr.io/actions/actions-runner:2.336.0
    command: [/bin/bash, -c]
    args:
      - |
        cleanup() { ./config.sh remove --token "${REG_TOKEN}"; }
        trap 'cleanup; exit 130' INT
        ./config.sh --url https://github.com/$(OWNER)/$(REPO) --token $(REG_TOKEN) --unattended --labels k8s,x64
        ./run.sh & wait $!
    env:
      - {name: OWNER, value: acme}
      - {name: REPO, value: widgets}
      - {name: REG_TOKEN, valueFrom: {secretKeyRef: {name: ci, key: token}}}
---
# a token from the gh tool: github, none, https://github.com/acme
containers:
  - name: runner
    image: ghcr.io/actions/actions-runner:latest
    command: [bash, -c]
    args:
      - |
        TOKEN=$(gh api -X POST "/orgs/$ORG/actions/runners/registration-token" --jq .token)
        ./config.sh --url "https://github.com/$ORG" --token "$TOKEN" --ephemeral --unattended && exec ./run.sh
    env: [{name: ORG, value: acme}, {name: GH_TOKEN, valueFrom: {secretKeyRef: {name: ci, key: pat}}}]
---
# the script is in a variable: gitea, runner/CODE, git.example.com
containers:
  - name: runner
    image: gitea/act_runner:0.2.13
    command: [sh, -c, $(START)]
    env:
      - {name: CODE, valueFrom: {secretKeyRef: {name: ci, key: token}}}
      - {name: START, value: "act_runner register --instance https://git.example.com --token $CODE; act_runner daemon"}
---
# the program is in a variable: forgejo, runner/CODE, git.example.com
containers:
  - name: runner
    image: alpine:3.22
    command: [sh, -ec]
    args:
      - |
        BIN=/usr/local/bin/forgejo-runner
        wget -qO "$BIN" https://downloads.example.com/forgejo-runner-linux-amd64 && chmod +x "$BIN"
        "$BIN" register --no-interactive --instance https://git.example.com --token "$CODE"
        exec "$BIN" daemon
---
# arguments after the script: forgejo, runner/CODE, git.example.com
containers:
  - name: runner
    image: code.forgejo.org/forgejo/runner:12
    command: [sh, -c, 'forgejo-runner register --instance "$1" --token "$2" && exec forgejo-runner daemon', --]
    args: ["https://git.example.com", $(CODE)]
    env: [{name: CODE, valueFrom: {secretKeyRef: {name: ci, key: token}}}]
---
# a service mesh and a log shipper: gitea, runner/GITEA_RUNNER_REGISTRATION_TOKEN, foreign istio-proxy logs, no address
containers:
  - {name: runner, image: "gitea/runner:1-dind-rootless", envFrom: [{secretRef: {name: ci}}]}
  - {name: istio-proxy, image: "istio/proxyv2:1.27", args: [proxy, sidecar]}
  - {name: logs, image: "fluent/fluent-bit:4", env: [{name: UUID, value: "1"}]}
---
# Podman instead of Docker: forgejo, none, docker in podman, git.example.com
containers:
  - name: runner
    image: data.forgejo.org/forgejo/runner:13
    args: [forgejo-runner, daemon, --url, "https://git.example.com", --uuid, $(ID), --token-url, "file:/id/token"]
  - name: podman
    image: quay.io/podman/stable:v5
    command: [sh, -c, "rm -f /run/podman.sock; exec podman --log-level=info system service -t 0 unix:///run/podman.sock"]
---
# dropping root with gosu: gitea, runner/JOIN, git.example.com
containers:
  - name: runner
    image: registry.example.com/ci/toolbox:4
    command: [/usr/bin/dumb-init, --, /bin/sh, -c]
    args:
      - |
        chown -R ci /data
        if ! test -f /data/.runner; then
          gosu ci act_runner register --instance=https://git.example.com --token=${JOIN} --no-interactive
        fi
        exec gosu ci act_runner daemon
---
# a token that is cleared before jobs run: github, runner/RUNNER_TOKEN, https://ghe.example.com/acme
containers:
  - name: runner
    image: ghcr.io/actions/actions-runner:2.336.0
    command: [bash, -c]
    args:
      - |
        token="${RUNNER_TOKEN//[[:space:]]/}"
        unset RUNNER_TOKEN
        ./config.sh --unattended --url https://ghe.example.com/acme --token "$token"
        exec ./run.sh
    env: [{name: RUNNER_TOKEN, valueFrom: {secretKeyRef: {name: ci, key: token}}}]
---
# a Docker sidecar that tunes the network: github, none, docker in docker, acme github.com
containers:
  - name: runner
    image: myoung34/github-runner:ubuntu-noble
    env:
      - {name: RUNNER_SCOPE, value: org}
      - {name: ORG_NAME, value: acme}
      - {name: ACCESS_TOKEN, valueFrom: {secretKeyRef: {name: ci, key: pat}}}
  - name: docker
    image: docker:dind
    command: [sh, -c, "ip link set eth0 mtu 1400 && exec /usr/local/bin/dockerd-entrypoint.sh --mtu 1400"]
---
# Windows with cmd: github, runner/RUNNER_TOKEN, no address
containers:
  - name: runner
    image: registry.example.com/ci/windows-builder:2022
    command: [cmd, /S, /C, "config.cmd --unattended --url %REPO% --token %RUNNER_TOKEN% && run.cmd"]
    env: [{name: RUNNER_TOKEN, valueFrom: {secretKeyRef: {name: ci, key: token}}}]
---
# the official image as if it were Gitea's: forgejo, unclear, never registers, docker in dind, git.example.com
containers:
  - name: runner
    image: code.forgejo.org/forgejo/runner:12
    env: [{name: FORGEJO_URL, value: "https://git.example.com"}, {name: FORGEJO_TOKEN, value: ""}]
  - {name: dind, image: "docker:dind"}
---
# Drone's runner: no runner
containers:
  - name: runner
    image: drone/drone-runner-docker:1
    env: [{name: DRONE_RUNNER_NAME, value: a}, {name: DRONE_GITEA_SERVER, value: "https://git.example.com"}]
---
# Woodpecker's server: no runner
containers:
  - name: server
    image: woodpeckerci/woodpecker-server:v3
    env: [{name: WOODPECKER_FORGEJO_URL, value: "https://git.example.com"}, {name: WOODPECKER_AGENT_SECRET, value: x}]
---
# Renovate: no runner
containers:
  - name: renovate
    image: renovate/renovate:41
    envFrom: [{secretRef: {name: renovate}}]
    env: [{name: RENOVATE_PLATFORM, value: forgejo}, {name: FORGEJO_URL, value: "https://git.example.com"}]
---
# Rails: no runner
containers:
  - name: task
    image: registry.example.com/shop:9
    command: [bash, -lc, "./config.sh && bundle exec rails runner 'User.register(token: ENV[\"TOKEN\"])' && ./run.sh"]
---
# GitLab's runner on its helper image: no runner
containers:
  - name: runner
    image: registry.gitlab.com/gitlab-org/gitlab-runner:alpine
    command: [sh, -c, 'gitlab-runner register --non-interactive --url "$URL" --token "$RUNNER_TOKEN"; gitlab-runner run']
    env: [{name: RUNNER_NAME, value: a}, {name: RUNNER_URL, value: "https://gitlab.example.com"}]
---
# a job that removes offline runners: no runner
containers:
  - name: prune
    image: ghcr.io/actions/actions-runner:2.336.0
    command: [bash, -c]
    args:
      - |
        gh api --paginate "orgs/$ORG_NAME/actions/runners" --jq '.runners[] | select(.status == "offline") | .id' |
          sort -u | while read -r id; do gh api -X DELETE "orgs/$ORG_NAME/actions/runners/$id"; done
    env: [{name: ORG_NAME, value: acme}, {name: GH_TOKEN, valueFrom: {secretKeyRef: {name: ci, key: pat}}}]
---
# the version of the runner, as a test: no runner
containers:
  - {name: test, image: "gitea/act_runner:0.2.13", command: [act_runner, --version]}
---
# a web server with a register page: no runner
containers:
  - name: web
    image: nginx:1.29
    command: [sh, -c, "envsubst < /t/register.html > /www/register.html && exec nginx -g 'daemon off;'"]
