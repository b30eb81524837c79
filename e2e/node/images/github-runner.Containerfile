# Stands in for myoung34/github-runner, whose real runner needs the real GitHub.
FROM localhost/shell:e2e
COPY github-runner.sh /
USER 1000:1000
ENTRYPOINT ["sh", "/github-runner.sh"]
