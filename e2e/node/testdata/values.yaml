image: {repository: localhost/runnergate, tag: e2e, pullPolicy: Never}
watch:
  interval: 3s
  repairs: [stuck-runner-pods]
forges:
  - name: gitea
    type: gitea
    url: {{ .Gitea }}
    tokenSecret: {name: forges, key: gitea}
    grants:
      - {namespaces: ["*"], scopes: ["acme/*"]}
      - {namespaces: ["learned-*"], scopes: ["*", "*/*", "@instance"]}
  - name: flaky
    type: gitea
    url: {{ .Flaky }}
    tokenSecret: {name: forges, key: flaky}
    grants: [{namespaces: ["*"], scopes: ["acme/*"]}]
  - name: github
    type: github
    url: {{ .GitHub }}
    tokenSecret: {name: forges, key: github}
    grants: [{namespaces: ["*"], scopes: ["acme/*"]}]
