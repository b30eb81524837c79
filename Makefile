# Every target sets up what it needs. `make help` lists them.

SHELL       := bash
.SHELLFLAGS := -eu -o pipefail -c
.DELETE_ON_ERROR:

VERSION  ?= $(shell sed -n 's/^appVersion: //p' manifests/chart/Chart.yaml)
IMAGE    ?= localhost/runnergate:$(VERSION)
# Such as PLATFORMS=linux/amd64,linux/arm64. Each of image, dist and publish has its own default.
PLATFORMS ?=
DIST     ?= dist
# For publish: REGISTRY=HOST[/PATH]. PLAIN_HTTP=1 is for a registry without TLS.
REGISTRY ?=
CHART_REGISTRY ?=
PLAIN_HTTP ?=
BASE_IMAGE ?= $(shell sed -n 's/^ARG BASE_IMAGE=//p' Dockerfile)
DOCKER   ?= docker
# RACE= turns the race detector off.
RACE     ?= -race
FUZZTIME ?= 30s

TOOLS    := .tools
BIN      := $(TOOLS)/bin
HELM     ?= $(or $(wildcard $(BIN)/helm),helm)
CONDA    ?= $(shell command -v micromamba || command -v mamba || command -v conda)
PACKAGES := kubernetes-server=1.34.3 kubernetes-node=1.34.3 kubernetes-client=1.34.3 etcd=3.4.16 \
            gitea=1.25.5 kubernetes-helm=4.2.0 golangci-lint=2.12.2 prometheus=2.34.0
# conda-forge's prometheus package leaves promtool out, so it is built from source.
PROMTOOL := github.com/prometheus/prometheus/cmd/promtool@v0.316.0
OPA      := github.com/open-policy-agent/opa@v1.22.4

# A stamp's name holds a checksum of what it stands for, so a new pin installs again.
stamp           = $(TOOLS)/.installed-$(firstword $(shell echo '$(1)' | cksum))
TOOLS_STAMP    := $(call stamp,$(PACKAGES))
PROMTOOL_STAMP := $(call stamp,$(PROMTOOL))
OPA_STAMP      := $(call stamp,$(OPA))

.PHONY: help build image dist publish manifests docs demo sandbox test test-node lint drift bench soak fuzz tools

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  make %-10s %s\n", $$1, $$2}' Makefile

# The compiler flags are Go's defaults, so that this shares the build cache with the demo and the tests.
# With cgo, kustomize's plugin support would nearly double the program's size and its memory.
build: ## Build bin/runnergate
	go build -tags kustomize_disable_go_plugin_support -ldflags '-s -w -X main.version=$(VERSION)' \
	  -o bin/runnergate ./cmd/runnergate

image: ## Build the container image (IMAGE=, PLATFORMS=, DOCKER=podman)
	$(DOCKER) build $(if $(PLATFORMS),--platform $(PLATFORMS)) --build-arg VERSION=$(VERSION) -t $(IMAGE) .

LINUX_PLATFORMS := linux/amd64,linux/arm64
ALL_PLATFORMS   := $(LINUX_PLATFORMS),darwin/amd64,darwin/arm64,windows/amd64,windows/arm64
RELEASE = go run -C e2e ./cmd/release -checkout '$(CURDIR)' -helm '$(HELM)' -version '$(VERSION)' -registry '$(REGISTRY)'

dist: ## Build the archives, the chart and their checksums (PLATFORMS=, DIST=)
	@$(RELEASE) -platforms '$(or $(PLATFORMS),$(ALL_PLATFORMS))' -out '$(DIST)' dist

publish: ## Push the image and the chart, with no container engine (REGISTRY=, PLATFORMS=, BASE_IMAGE=)
	@$(RELEASE) -platforms '$(or $(PLATFORMS),$(LINUX_PLATFORMS))' -base-image '$(BASE_IMAGE)' \
	  -chart-registry '$(CHART_REGISTRY)' -plain-http=$(or $(PLAIN_HTTP),false) publish

demo: tools ## Watch real kubectl commands get fixed or refused
	@echo 'Building the demo. The first time, that takes a few minutes.'
	@go build -C e2e -o ../bin/ ./cmd/demo && exec bin/demo

sandbox: tools ## Leave the demo's cluster and forge up to play with
	@echo 'Building the sandbox. The first time, that takes a few minutes.'
	@go build -C e2e -o ../bin/ ./cmd/sandbox && exec bin/sandbox

# -short only cuts the simulated day of GitHub tokens, which then runs whole without the race detector.
# GOFLAGS also reaches the build of the binary that the black-box tests run.
# Their packages run one at a time, because a compiler beside a running server makes that server miss its timeouts.
test: tools $(PROMTOOL_STAMP) ## Run the unit, envtest and black-box tests
	go test $(RACE) -short -timeout 20m ./...
	go test -run TwoHundredScopes ./internal/token
	GOFLAGS="$$(go env GOFLAGS) $(RACE)" go test -C e2e -count 1 -timeout 60m -p 1 -parallel 4 ./...

test-node: tools ## Install the image on a real kubelet and run real runners (needs root)
	e2e/node/run.sh

# The linter's cache holds absolute paths, so one that two checkouts share reports the other checkout's files.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/$(TOOLS)/lint-cache
lint: tools ## Vet and lint both modules, and the chart
	go vet ./...
	go vet -C e2e -tags node ./...
	$(BIN)/golangci-lint run ./...
	cd e2e && ../$(BIN)/golangci-lint run --build-tags node ./...
	$(BIN)/helm lint --strict --quiet manifests/chart

bench: build tools $(OPA_STAMP) ## Measure CPU, latency and memory against the peers (BENCHFLAGS=-help)
	go run -C e2e ./cmd/bench -binary ../bin/runnergate $(BENCHFLAGS)

soak: tools ## Run ten minutes of steady load and faults
	go test -C e2e -count 1 -timeout 30m -v -run '^TestSoak$$' . -soak=10m

fuzz: ## Run each fuzz target for FUZZTIME
	@for package in $$(go list ./...); do \
	  targets=$$(go test -list '^Fuzz' $$package | sed -n '/^Fuzz/p'); \
	  for target in $$targets; do go test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) $$package; done; \
	done

docs: ## Write the rule reference, and the chart's list of rules
	go test ./internal/rule -run 'TestReference|TestTheChartAccepts' -update

RENDER         := $(BIN)/helm template runnergate manifests/chart --namespace runnergate-system
RENDER_INSTALL := { echo '\# Rendered from manifests/chart by `make manifests`.'; $(RENDER) --set createNamespace=true; }
RENDER_CONFIG  := $(RENDER) --show-only templates/config.yaml | sed -e '1,/config.yaml: |/d' -e '/^$$/d' -e 's/^    //'
DASHBOARD      := manifests/chart/files/dashboard.json

manifests: tools ## Write the dashboard, and render install.yaml and the kustomize base from the chart
	go run -C e2e ./cmd/dashboard > $(DASHBOARD)
	$(RENDER_INSTALL) > manifests/install.yaml
	$(RENDER_CONFIG) > manifests/config.yaml

drift: tools ## Fail if the rendered manifests differ from the chart
	@$(RENDER_INSTALL) | diff -u manifests/install.yaml - && $(RENDER_CONFIG) | diff -u manifests/config.yaml - || \
	  { echo 'manifests/ differs from the chart: run `make manifests`.' >&2; exit 1; }
	@go run -C e2e ./cmd/dashboard | diff -u $(DASHBOARD) - || \
	  { echo '$(DASHBOARD) differs from its generator: run `make manifests`.' >&2; exit 1; }

tools: $(TOOLS_STAMP) ## Install Kubernetes, etcd, Gitea, Helm, Prometheus and the linter into .tools

$(TOOLS_STAMP):
	$(if $(CONDA),,$(error Install micromamba, mamba or conda first: the tools come from conda-forge))
	$(CONDA) $(if $(wildcard $(TOOLS)/conda-meta),install,create) --yes --quiet --prefix '$(CURDIR)/$(TOOLS)' \
	  --override-channels --channel conda-forge $(PACKAGES)
	@touch $@

$(PROMTOOL_STAMP): | $(TOOLS_STAMP)
	GOBIN='$(CURDIR)/$(BIN)' go install -tags remove_all_sd $(PROMTOOL)
	@touch $@

$(OPA_STAMP): | $(TOOLS_STAMP)
	GOBIN='$(CURDIR)/$(BIN)' go install $(OPA)
	@touch $@
