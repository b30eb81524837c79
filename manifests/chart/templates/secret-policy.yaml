{{- if .Values.secretPolicy.enabled }}
# RBAC limits a Secret's name but not its type, and Kubernetes fills a Secret of
# type service-account-token with the token of whichever account it names.
# A type never changes, so only creation is checked.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: runnergate-tokens
  labels:
    {{- include "runnergate.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE]
        resources: [secrets]
        resourceNames: [runnergate-tokens]
  validations:
    - expression: object.?type.orValue("Opaque") == "Opaque"
      message: the Secret runnergate-tokens must be of type Opaque
      reason: Forbidden
    - expression: >-
        has(namespaceObject.metadata.labels) &&
        namespaceObject.metadata.labels[?"runnergate.io/mode"].orValue("") in ["enforce", "audit"]
      message: the Secret runnergate-tokens belongs only in namespaces labelled runnergate.io/mode
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: runnergate-tokens
  labels:
    {{- include "runnergate.labels" . | nindent 4 }}
spec:
  policyName: runnergate-tokens
  validationActions: [Deny]
{{- end }}
