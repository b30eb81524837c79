apiVersion: runnergate.io/v1alpha1
kind: Config
mode: enforce
forges: []
rules: {}
watch:
  interval: 1m
  repairs: []
preflightImage: "localhost/runnergate:0.2.0"
