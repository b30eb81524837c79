#!/usr/bin/env bash
# Runs the tests in this directory on a real one-node cluster, which it sets up
# and always removes. Arguments go to the test binary: run.sh -test.run Rollout
#
# Exit status 77 means that this host cannot run a node, so nothing was tested.
set -euo pipefail

readonly RUNNER_MODULE=gitea.com/gitea/runner
readonly RUNNER_VERSION=v1.0.9-0.20260731160927-34bfa1915022 # the commit tagged v3.0.0
readonly PACKAGES=(buildah busybox-static containerd containernetworking-plugins iproute2 iptables openssl procps runc)

cd "$(dirname "$(realpath "$0")")/../.."
TOOLS=${RUNNERGATE_TOOLS:-$PWD/.tools/bin}
RUNNER_DIR=$PWD/.tools/runner/$RUNNER_VERSION

say() { echo "test-node: ${SECONDS}s: $*" >&2; }
cannot() { echo "test-node: NOT RUN: $*" >&2; exit 77; }
installed() { [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]; }
inside() { e2e/node/node-up.sh exec "$STATE" "$@"; }

check_host() {
  [[ $(uname) == Linux ]] || cannot "a kubelet needs Linux"
  ((EUID == 0)) || cannot "a kubelet needs root"
  [[ -d /sys/fs/cgroup/memory ]] || cannot "the node needs cgroup v1, and this host has only v2"
  unshare --net --mount --pid --cgroup --fork true || cannot "this host does not allow new namespaces"
  [[ $(stat -f -c %T "${TMPDIR:-/tmp}") != overlayfs ]] || cannot "containerd cannot keep images on overlayfs: point TMPDIR at a real disk"
  command -v apt-get >/dev/null || cannot "containerd and buildah come from Debian's packages, and there is no apt-get"
}

install_packages() {
  local package missing=()
  for package in "${PACKAGES[@]}"; do
    installed "$package" || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  say "installing ${missing[*]}"
  apt-get update -qq
  # --no-remove, or apt would make room by uninstalling Docker's own containerd.
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends --no-remove "${missing[@]}" >/dev/null
}

# The node has no network, so everything that downloads happens first.
build_programs() {
  say "building the Gitea runner and the tests"
  [[ -x $RUNNER_DIR/runner ]] || CGO_ENABLED=0 GOBIN=$RUNNER_DIR go install "$RUNNER_MODULE@$RUNNER_VERSION"
  go list -deps ./cmd/runnergate >/dev/null # fills the module cache for the Dockerfile
  go -C e2e list -deps ./cmd/release >/dev/null # and for make publish
  go -C e2e test -c -tags node -o "$STATE/node.test" ./node
}

start_node() {
  # Short back-off and volume sync, so that tests do not wait minutes for the kubelet.
  KUBELET_EXTRA='
syncFrequency: 5s
featureGates: {KubeletCrashLoopBackOffMax: true}
crashLoopBackOff: {maxContainerRestartPeriod: 2s}' e2e/node/node-up.sh up "$TOOLS" "$STATE"
}

buildah() { inside env TMPDIR="$STATE" BUILDAH_ISOLATION=chroot buildah "$@"; }

# build NAME BUILDAH_ARGS...: makes localhost/NAME:e2e.
build() {
  buildah build --pull-never --tag "localhost/$1:e2e" "${@:2}" >>"$STATE/logs/buildah.log" 2>&1 ||
    { tail -n 30 "$STATE/logs/buildah.log" >&2; return 1; }
}

load() {
  local archive=$STATE/image.tar
  buildah push --quiet "localhost/$1:e2e" "docker-archive:$archive:localhost/$1:e2e"
  e2e/node/node-up.sh load "$STATE" "$archive" >/dev/null
  rm "$archive"
}

# No registry is in reach, so the Dockerfile's two base images have stand-ins.
# The one for golang borrows the host's toolchain and caches, at the same paths,
# so that nothing is compiled twice.
build_images() {
  local goroot modules context=$STATE/context image
  say "building the images"
  goroot=$(go env GOROOT) modules=$(go env GOMODCACHE)
  cp -r e2e/node/images "$context"
  cp "$RUNNER_DIR/runner" "$(command -v busybox)" "$context"

  build shell --file "$context/shell.Containerfile" "$context"
  build golang --file "$context/golang.Containerfile" --build-arg GOROOT="$goroot" --build-arg GOMODCACHE="$modules" "$context"
  build gitea/runner --file "$context/gitea-runner.Containerfile" "$context"
  build github-runner --file "$context/github-runner.Containerfile" "$context"
  build runnergate --build-arg BUILD_IMAGE=localhost/golang:e2e --build-arg BASE_IMAGE=scratch --build-arg VERSION=e2e \
    --output "$STATE/rootfs" \
    --volume "$goroot:$goroot:ro" --volume "$modules:$modules" --volume "$(go env GOCACHE):/gocache" .
  for image in runnergate gitea/runner github-runner; do load "$image"; done
}

tear_down() {
  local status=$?
  e2e/node/node-up.sh down "$STATE"
  if ((status == 0)); then
    rm -rf --one-file-system "$STATE"
  else
    find "$STATE" -mindepth 1 -maxdepth 1 ! -name logs -exec rm -rf --one-file-system {} +
    say "failed; the node's logs are in $STATE/logs"
  fi
}

check_host
install_packages
STATE=$(mktemp -d -t runnergate-node.XXXXXX)
mkdir "$STATE/logs" "$STATE/tmp"
trap tear_down EXIT
trap 'exit 130' INT TERM
build_programs
start_node
build_images
say "running the tests"
inside env --chdir e2e/node TMPDIR="$STATE/tmp" RUNNERGATE_TOOLS="$TOOLS" RUNNERGATE_BINARY="$STATE/rootfs/runnergate" \
  "$STATE/node.test" -test.v -test.parallel 8 -test.timeout 20m "$@" &
wait $! # unlike a command in the foreground, this lets a signal's trap run at once
say "passed"
