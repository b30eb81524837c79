runner:
  file: /data/.runner
  labels: ["lab:host"]
  fetch_interval: 1s
cache:
  enabled: false
container:
  docker_host: "-"
