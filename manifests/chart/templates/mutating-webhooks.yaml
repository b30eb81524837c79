# An error in a match condition rejects the object under Fail and skips the hook
# under Ignore, so every field that may be absent is read with `.?`.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  {{- include "runnergate.webhookMetadata" . | nindent 2 }}
webhooks:
  {{- range $mode := list "enforce" "audit" }}
  - name: pods.{{ $mode }}.runnergate.io
    {{- if and (eq $mode "enforce") (include "runnergate.enforces" $) }}
    # The one hook that fails closed: such a pod cannot register without its token.
    failurePolicy: Fail
    {{- else }}
    failurePolicy: Ignore
    {{- end }}
    reinvocationPolicy: IfNeeded
    {{- include "runnergate.webhook" (list $ "mutate" $mode) | nindent 4 }}
    rules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
    objectSelector:
      matchExpressions:
        # ARC's pods have an identity of their own.
        - {key: actions-ephemeral-runner, operator: NotIn, values: ["True", "true"]}
        - {key: actions-runner-controller/inject-registration-token, operator: NotIn, values: ["True", "true"]}
    matchConditions:
      - name: asks-for-a-token
        expression: >-
          {{- include "runnergate.asksForToken" $ | nindent 10 }}
  {{- end }}
  - name: deployments.enforce.runnergate.io
    failurePolicy: Ignore
    reinvocationPolicy: IfNeeded
    {{- include "runnergate.webhook" (list . "mutate" "enforce") | nindent 4 }}
    rules:
      - {apiGroups: [apps], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [deployments]}
    matchConditions:
      # Any other Deployment needs only the validating hook.
      - name: may-need-recreate
        expression: >-
          object.spec.?strategy.?type.orValue("") == "Recreate" ? has(object.spec.strategy.rollingUpdate) :
          object.spec.?template.?spec.?volumes.orValue([]).exists(volume, has(volume.persistentVolumeClaim))
