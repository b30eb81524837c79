apiVersion: runnergate.io/v1alpha1
kind: Config
mode: audit
