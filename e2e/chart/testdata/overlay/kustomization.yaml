resources: [base]
configMapGenerator:
  - name: runnergate-config
    namespace: runnergate-system
    behavior: replace
    files: [config.yaml]
