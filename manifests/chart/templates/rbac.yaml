apiVersion: v1
kind: ServiceAccount
metadata:
  name: runnergate
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "runnergate.labels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: runnergate
  labels:
    {{- include "runnergate.labels" . | nindent 4 }}
rules:
  # What admission answers from.
  - apiGroups: [""]
    resources: [namespaces, persistentvolumes, persistentvolumeclaims, pods]
    verbs: [get, list, watch]
  # The runners that the watcher scans.
  - apiGroups: [apps]
    resources: [deployments, statefulsets, daemonsets, replicasets]
    verbs: [get, list]
  - apiGroups: [batch]
    resources: [jobs, cronjobs]
    verbs: [get, list]
  - apiGroups: [keda.sh]
    resources: [scaledjobs]
    verbs: [get, list]
  # Whether a runner that keeps its identity on one claim can grow to several replicas.
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [list]
  - apiGroups: [keda.sh]
    resources: [scaledobjects]
    verbs: [list]
  - apiGroups: [actions.github.com]
    resources: [autoscalingrunnersets, ephemeralrunnersets, ephemeralrunners]
    verbs: [get, list]
  - apiGroups: [actions.summerwind.dev]
    resources: [runnerdeployments, runnerreplicasets, runnersets, runners]
    verbs: [get, list]
  # Why a runner fails, and what an orphaned one leaves behind.
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  - apiGroups: [""]
    resources: [events]
    verbs: [list]
  - apiGroups: [keda.sh]
    resources: [triggerauthentications]
    verbs: [list]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
  # One Report in each namespace, where the OpenReports CRDs are installed.
  - apiGroups: [openreports.io]
    resources: [reports]
    resourceNames: [runnergate]
    verbs: [list, create, patch, delete]
  # One Secret in each namespace, and no other.
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [runnergate-tokens]
    verbs: [get, list, watch, create, patch]
  {{- if include "runnergate.repairs" (list . "stuck-runner-pods") }}
  - apiGroups: [""]
    resources: [pods]
    verbs: [delete]
  {{- end }}
  {{- if include "runnergate.repairs" (list . "failed-ephemeral-runners") }}
  - apiGroups: [actions.github.com]
    resources: [ephemeralrunners]
    verbs: [delete]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: runnergate
  labels:
    {{- include "runnergate.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: runnergate}
subjects:
  - {kind: ServiceAccount, name: runnergate, namespace: {{ quote .Release.Namespace }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: runnergate
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "runnergate.labels" . | nindent 4 }}
rules:
  # The scopes that the watcher has learned from the forges.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [runnergate-learned]
    verbs: [get, update]
  # Leader election. A create request has no name to restrict.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [runnergate]
    verbs: [get, update]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: runnergate
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "runnergate.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: runnergate}
subjects:
  - {kind: ServiceAccount, name: runnergate, namespace: {{ quote .Release.Namespace }}}
