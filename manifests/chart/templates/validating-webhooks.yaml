apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  {{- include "runnergate.webhookMetadata" . | nindent 2 }}
webhooks:
  {{- range $mode := list "enforce" "audit" }}
  {{- $shared := include "runnergate.webhook" (list $ "validate" $mode) }}
  - name: workloads.{{ $mode }}.runnergate.io
    failurePolicy: Ignore
    {{- $shared | nindent 4 }}
    rules:
      - apiGroups: [apps]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [deployments, statefulsets, daemonsets]
      - apiGroups: [batch]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [cronjobs]
      - apiGroups: [keda.sh]
        apiVersions: [v1alpha1]
        operations: [CREATE, UPDATE]
        resources: [scaledjobs]
      - apiGroups: [actions.github.com]
        apiVersions: [v1alpha1]
        operations: [CREATE, UPDATE]
        resources: [autoscalingrunnersets]
      - apiGroups: [actions.summerwind.dev]
        apiVersions: [v1alpha1]
        operations: [CREATE, UPDATE]
        resources: [runnerdeployments, runnersets, runners]
  # These kinds have a hook of their own, because for any match condition the
  # API server first converts the whole object.
  - name: bare-workloads.{{ $mode }}.runnergate.io
    failurePolicy: Ignore
    {{- $shared | nindent 4 }}
    rules:
      - {apiGroups: [apps], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [replicasets]}
      - {apiGroups: [batch], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [jobs]}
    matchConditions:
      # The parent was judged when it was applied.
      - name: not-a-child
        expression: >-
          !object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false) && (
          request.kind.kind == "ReplicaSet" && owner.?kind.orValue("") == "Deployment" ||
          request.kind.kind == "Job" && owner.?kind.orValue("") in ["CronJob", "ScaledJob"]))
  - name: bare-pods.{{ $mode }}.runnergate.io
    failurePolicy: Ignore
    {{- $shared | nindent 4 }}
    rules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
    # The usual controllers' pods, recognised without the cost of a match condition.
    objectSelector:
      matchExpressions:
        - {key: pod-template-hash, operator: DoesNotExist}
        - {key: controller-revision-hash, operator: DoesNotExist}
        - {key: batch.kubernetes.io/controller-uid, operator: DoesNotExist}
    matchConditions:
      - name: bare-and-not-yet-judged
        expression: >-
          !(
          {{- include "runnergate.asksForToken" $ | nindent 10 }}
          ) && !object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false))
  - name: claims.{{ $mode }}.runnergate.io
    failurePolicy: Ignore
    {{- $shared | nindent 4 }}
    rules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [persistentvolumeclaims]}
  - name: scale.{{ $mode }}.runnergate.io
    failurePolicy: Ignore
    {{- $shared | nindent 4 }}
    rules:
      - apiGroups: [apps]
        apiVersions: [v1]
        operations: [UPDATE]
        resources: [deployments/scale, statefulsets/scale, replicasets/scale]
    matchConditions:
      - name: adds-replicas
        expression: object.?spec.?replicas.orValue(0) > oldObject.?spec.?replicas.orValue(0)
  {{- end }}
