# Override these to use a mirror or to pin a digest.
ARG BUILD_IMAGE=docker.io/library/golang:1.26
ARG BASE_IMAGE=gcr.io/distroless/static-debian12:nonroot

# The compiler runs natively and cross-compiles, so no platform needs emulation.
# buildah 1.28 does not set BUILDPLATFORM itself: pass it with --build-arg.
FROM --platform=$BUILDPLATFORM $BUILD_IMAGE AS build
WORKDIR /src
COPY . .
ARG TARGETOS
ARG TARGETARCH
ARG VERSION=dev
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -ldflags "-s -w -X main.version=$VERSION" -o /out/runnergate ./cmd/runnergate

# `make publish` makes this stage without a container engine, in e2e/cmd/release/image.go.
FROM $BASE_IMAGE
ARG VERSION=dev
LABEL org.opencontainers.image.title=runnergate \
      org.opencontainers.image.description="Kubernetes admission webhook for self-hosted CI runners" \
      org.opencontainers.image.version=$VERSION
COPY --from=build /out/runnergate /runnergate
# A number, since the kubelet cannot check runAsNonRoot against a name.
USER 65532:65532
ENTRYPOINT ["/runnergate"]
