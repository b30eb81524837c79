# Stands in for the golang image. run.sh mounts the toolchain and both caches.
FROM localhost/shell:e2e
ARG GOROOT
ARG GOMODCACHE
ENV PATH=$GOROOT/bin:/bin GOMODCACHE=$GOMODCACHE GOCACHE=/gocache GOPROXY=off GOTOOLCHAIN=local
