# The real Gitea runner. Jobs run in its own container, so it needs no Docker.
FROM localhost/shell:e2e
COPY runner /bin/gitea-runner
COPY dockerd.sh /bin/dockerd
COPY gitea-runner.yaml gitea-runner.sh /
ENV HOME=/tmp
WORKDIR /data
USER 1000:1000
ENTRYPOINT ["sh", "/gitea-runner.sh"]
