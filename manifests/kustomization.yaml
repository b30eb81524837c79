apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - install.yaml

# The server reads its configuration once. A generated ConfigMap has a hash in
# its name, so swapping one in for install.yaml's makes a change roll the pods.
configMapGenerator:
  - name: runnergate-config
    namespace: runnergate-system
    files: [config.yaml]
patches:
  - patch: |
      apiVersion: v1
      kind: ConfigMap
      metadata: {name: runnergate, namespace: runnergate-system}
      $patch: delete
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: runnergate, namespace: runnergate-system}
      spec:
        template:
          spec:
            volumes:
              - name: config
                configMap: {name: runnergate-config}
