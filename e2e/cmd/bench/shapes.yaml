# Pod specs for the second set of reviews. The peers look for a container named runner.
name: one container
spec:
  containers:
    - name: runner
      image: gitea/act_runner:0.2.13
      env:
        - {name: GITEA_INSTANCE_URL, value: "https://forge.example.com"}
---
name: registration script
spec:
  containers:
    - name: runner
      image: code.forgejo.org/forgejo/runner:11
      command: [/bin/bash, -ec]
      args:
        - |
          log() { echo "$(date -u +%FT%TZ) $*" >&2; }
          cd /data
          tries=0
          until docker info >/dev/null 2>&1; do
            tries=$((tries + 1))
            if [ "$tries" -gt 60 ]; then
              log "Docker did not start"
              exit 1
            fi
            sleep 1
          done
          case "$(uname -m)" in
            x86_64) arch=amd64 ;;
            aarch64) arch=arm64 ;;
            *) arch=other ;;
          esac
          cat > config.yaml <<CONFIG
          runner:
            capacity: ${CAPACITY:-2}
            timeout: 3h
          container:
            network: host
          CONFIG
          if [ ! -s .runner ]; then
            log "registering $RUNNER_NAME"
            forgejo-runner register --no-interactive --instance "$FORGE_URL" --name "$RUNNER_NAME" \
              --token "$GITEA_RUNNER_REGISTRATION_TOKEN" --labels "linux-$arch:docker://node:22"
          fi
          exec forgejo-runner daemon --config config.yaml
      env:
        - {name: FORGE_URL, value: "https://forge.example.com"}
        - {name: DOCKER_HOST, value: "tcp://localhost:2375"}
        - {name: RUNNER_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
      volumeMounts: [{name: data, mountPath: /data}]
  volumes: [{name: data, emptyDir: {}}]
---
name: sidecars with scripts
spec:
  initContainers:
    - name: prepare
      image: busybox:1.37
      command: [sh, -c, 'mkdir -p /cache/go /cache/npm && chown -R 1000:1000 /cache && cp /etc/ca/*.crt /certs/']
      volumeMounts:
        - {name: cache, mountPath: /cache}
        - {name: certs, mountPath: /certs}
        - {name: ca, mountPath: /etc/ca}
    - name: docker
      image: docker:28-dind
      restartPolicy: Always
      args: [--mtu=1400, "--registry-mirror=https://mirror.example.com"]
      env: [{name: DOCKER_TLS_CERTDIR, value: /certs}]
      securityContext: {privileged: true}
      startupProbe: {exec: {command: [docker, info]}, failureThreshold: 30}
      volumeMounts: [{name: certs, mountPath: /certs}]
  containers:
    - name: runner
      image: docker.gitea.com/act_runner:0.2.13
      command: [sh, -c, 'update-ca-certificates; while ! nc -z localhost 2376; do sleep 2; done; exec tini -- run.sh']
      env:
        - {name: GITEA_INSTANCE_URL, value: "https://forge.example.com"}
        - {name: GITEA_RUNNER_LABELS, value: "ubuntu-latest:docker://node:22,go:docker://golang:1.26"}
        - {name: GITEA_RUNNER_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: DOCKER_HOST, value: "tcp://localhost:2376"}
        - {name: DOCKER_CERT_PATH, value: /certs/client}
        - {name: DOCKER_TLS_VERIFY, value: "1"}
        - {name: HTTPS_PROXY, value: "http://proxy.example.com:3128"}
        - {name: NO_PROXY, value: "localhost,.svc,.cluster.local"}
        - {name: NPM_TOKEN, valueFrom: {secretKeyRef: {name: registry, key: npm}}}
      resources: {requests: {cpu: "1", memory: 2Gi}, limits: {memory: 4Gi}}
      volumeMounts: [{name: cache, mountPath: /cache}, {name: certs, mountPath: /certs}]
    - name: prune
      image: docker:28-cli
      command:
        - sh
        - -c
        - |
          while sleep 3600; do
            used=$(df /cache | awk 'NR == 2 { print $5 + 0 }')
            [ "$used" -lt 80 ] || { docker system prune -af; find /cache -atime +7 -delete; }
          done
      volumeMounts: [{name: cache, mountPath: /cache}, {name: certs, mountPath: /certs}]
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms: [{matchExpressions: [{key: pool, operator: In, values: [ci, spot]}]}]
  tolerations: [{key: ci, operator: Exists, effect: NoSchedule}]
  volumes:
    - {name: cache, emptyDir: {}}
    - {name: certs, emptyDir: {}}
    - {name: ca, configMap: {name: company-ca}}
