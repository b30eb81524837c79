apiVersion: runnergate.io/v1alpha1
kind: Config
forges:
  - name: gitea
    type: gitea
    url: {{ .URL }}
    tokenFile: {{ .TokenFile }}
    grants:
      - {namespaces: ["*"], scopes: ["acme/*"]}
      - {namespaces: ["learned-*"], scopes: ["*", "*/*", "@instance"]}
