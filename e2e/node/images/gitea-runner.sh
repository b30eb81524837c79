# Like the official image's entrypoint, this reads CONFIG_FILE, and registers only when there is no state file.
set -e
config=${CONFIG_FILE:-/gitea-runner.yaml}
if [ ! -s /data/.runner ]; then
  gitea-runner -c "$config" register --no-interactive --labels lab:host \
    --instance "$GITEA_INSTANCE_URL" --token "$GITEA_RUNNER_REGISTRATION_TOKEN" --name "$(hostname)"
fi
exec gitea-runner -c "$config" daemon
