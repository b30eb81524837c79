# enforce: each namespace gets the mode that its runnergate.io/mode label names.
# audit: every labelled namespace is only audited, and no hook fails closed.
mode: enforce

# The forges that runners register with. With none, the volume and strategy
# rules still work. The Secrets are yours, in the release's namespace.
forges: []
#  - name: home
#    type: forgejo                  # gitea, forgejo or github
#    url: https://forge.example.com
#    aliases: [http://forgejo-http.forgejo.svc:3000]
#    tokenSecret: {name: forge-credential, key: token}
#    caSecret: {name: forge-ca, key: ca.crt}   # only for a private CA
#    grants:
#      - namespaces: [ci]
#        scopes: [acme, "acme/*"]
#  - name: github
#    type: github
#    url: https://github.com
#    app:
#      id: "123456"
#      privateKeySecret: {name: github-app, key: private-key.pem}
#    grants:
#      - namespaces: ["ci-*"]
#        scopes: ["acme/*"]
# For files that you mount yourself, use tokenFile, caFile and app.privateKeyFile.

# Rules to relax, by ID: warn or off.
rules: {}

watch:
  interval: 1m
  # failed-ephemeral-runners and stuck-runner-pods each add one right to delete.
  # stale-runner-records deletes on the forge, with its credential.
  repairs: []

# A Secret that, if it exists, is mounted whole: each key becomes the file
# /etc/runnergate/credentials/KEY. It serves installs made without Helm.
credentialsSecret: runnergate-credentials

image:
  # In a chart from `make publish`, this is the image that was published with it.
  repository: localhost/runnergate
  tag: ""     # default: the chart's appVersion
  digest: ""  # sha256:..., which wins over the tag
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The init container that runnergate.io/state-file adds. Default: the image above.
# Runner pods pull it, with their own pull secrets.
preflightImage: ""

# The serving certificate. By default cert-manager makes a CA for it.
tls:
  # Your own cert-manager issuer, which must fill in ca.crt:
  # {name: internal-ca, kind: ClusterIssuer}
  issuerRef: {}
  # Or no cert-manager: your own kubernetes.io/tls Secret, valid for
  # runnergate.NAMESPACE.svc, and the PEM of the CA that signed it.
  # `helm upgrade` keeps the installed caBundle if it is empty and secretName is unchanged.
  secretName: ""
  caBundle: ""
  # The PEM of a CA. If set, the webhook's port accepts only callers with a client
  # certificate that this CA signed, so use a CA that signs nothing else. Give
  # the API server its certificate first, with --admission-control-config-file:
  # without one it cannot call the webhook, and runner pods are refused.
  clientCA: ""

# A NetworkPolicy that lets only the API server reach the webhook's port.
networkPolicy:
  enabled: false
  # Required: the peers that the API server's calls come from. That is its own
  # addresses, or the pods of a tunnel such as konnectivity-agent. If one is
  # missing, runner pods are refused: run `runnergate doctor` afterwards.
  webhookFrom: []
  #  - ipBlock: {cidr: 10.0.0.0/28}
  # The peers that may read the metrics. Default: any.
  metricsFrom: []
  #  - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}

# A ValidatingAdmissionPolicy that keeps the Secret runnergate-tokens Opaque and
# in labelled namespaces. Without it, the right to create that Secret is enough
# to obtain any ServiceAccount's token.
secretPolicy:
  enabled: true

# Render the Namespace too. For `helm template`; `helm install` has --create-namespace.
createNamespace: false

replicaCount: 2
podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

# Go's memory limit is set to 90% of limits.memory, unless extraEnv sets GOMEMLIMIT.
resources:
  requests: {cpu: 50m, memory: 96Mi}
  limits: {memory: 512Mi}

# For API servers that cannot reach pod addresses. Change ports.webhook with it,
# since the kubelet has 10250, and keep one node more than replicas for rollouts.
hostNetwork: false
ports:
  webhook: 10250  # control-plane firewalls usually let this one through
  metrics: 8080
  health: 8081

nodeSelector: {kubernetes.io/os: linux}
tolerations: []
affinity: {}
topologySpreadConstraints: []  # default: prefer different nodes and zones
priorityClassName: ""

podSecurityContext:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}

commonLabels: {}
podLabels: {}
podAnnotations: {}
extraEnv: []  # such as HTTPS_PROXY
extraVolumes: []
extraVolumeMounts: []

# Both need the Prometheus Operator's CRDs.
serviceMonitor:
  enabled: false
  interval: 1m
  labels: {}
prometheusRule:
  enabled: false
  labels: {}

# A Grafana dashboard, as a ConfigMap for Grafana's sidecar to load.
dashboard:
  enabled: false
  labels: {grafana_dashboard: "1"}
  namespace: ""  # default: the release's
