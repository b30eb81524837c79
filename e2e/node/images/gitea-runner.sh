# Like the official image's entrypoint, this registers only when there is no state file.
set -e
if [ ! -s /data/.runner ]; then
  gitea-runner -c /gitea-runner.yaml register --no-interactive \
    --instance "$GITEA_INSTANCE_URL" --token "$GITEA_RUNNER_REGISTRATION_TOKEN" --name "$(hostname)"
fi
exec gitea-runner -c /gitea-runner.yaml daemon
