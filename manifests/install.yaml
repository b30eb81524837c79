# Rendered from manifests/chart by `make manifests`.
---
# Source: runnergate/templates/namespace.yaml
apiVersion: v1
kind: Namespace
metadata:
  name: "runnergate-system"
  labels:
    app.kubernetes.io/name: runnergate
    app.kubernetes.io/version: 0.2.0
    pod-security.kubernetes.io/enforce: restricted

---
# Source: runnergate/templates/disruption-budget.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: runnergate
  namespace: "runnergate-system"
  labels:
    app.kubernetes.io/name: runnergate
    app.kubernetes.io/version: 0.2.0
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: runnergate

---
# Source: runnergate/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: runnergate
  namespace: "runnergate-system"
  labels:
    app.kubernetes.io/name: runnergate
    app.kubernetes.io/version: 0.2.0
---
# Source: runnergate/templates/config.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: runnergate
  namespace: "runnergate-system"
  labels:
    app.kubernetes.io/name: runnergate
    app.kubernetes.io/version: 0.2.0
data:
  config.yaml: |
    apiVersion: runnergate.io/v1alpha1
    kind: Config
    mode: enforce
    forges: []
    rules: {}
    watch:
      interval: 1m
      repairs: []
    preflightImage: "localhost/runnergate:0.2.0"

---
# Source: runnergate/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: runnergate
  labels:
    app.kubernetes.io/name: runnergate
    app.kubernetes.io/version: 0.2.0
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
---
# Source: runnergate/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: runnergate
  labels:
    app.kubernetes.io/name: runnergate
    app.kubernetes.io/version: 0.2.0
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: runnergate}
subjects:
  - {kind: ServiceAccount, name: runnergate, namespace: "runnergate-system"}
---
# Source: runnergate/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: runnergate
  namespace: "runnergate-system"
  labels:
    app.kubernetes.io/name: runnergate
    app.kubernetes.io/version: 0.2.0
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
# Source: runnergate/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: runnergate
  namespace: "runnergate-system"
  labels:
    app.kubernetes.io/name: runnergate
    app.kubernetes.io/version: 0.2.0
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: runnergate}
subjects:
  - {kind: ServiceAccount, name: runnergate, namespace: "runnergate-system"}

---
# Source: runnergate/templates/service.yaml
apiVersion: v1
kind: Service
metadata:
  name: runnergate
  namespace: "runnergate-system"
  labels:
    app.kubernetes.io/name: runnergate
    app.kubernetes.io/version: 0.2.0
spec:
  selector:
    app.kubernetes.io/name: runnergate
  ports:
    - {name: webhook, port: 443, targetPort: webhook, appProtocol: https}
    - {name: metrics, port: 8080, targetPort: metrics, appProtocol: http}

---
# Source: runnergate/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: runnergate
  namespace: "runnergate-system"
  labels:
    app.kubernetes.io/name: runnergate
    app.kubernetes.io/version: 0.2.0
spec:
  replicas: 2
  # A bad configuration never becomes Ready, so the old pods go on serving.
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      app.kubernetes.io/name: runnergate
  template:
    metadata:
      labels:
        app.kubernetes.io/name: runnergate
        app.kubernetes.io/version: 0.2.0
      annotations:
        checksum/config: 6f852fec40c16cf4b24c027fa8d68fe91fdea322bd61fe37dcfb7574a75bc079
    spec:
      serviceAccountName: runnergate
      terminationGracePeriodSeconds: 30
      nodeSelector:
        kubernetes.io/os: linux
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: runnergate
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: runnergate
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: runnergate
          image: "localhost/runnergate:0.2.0"
          imagePullPolicy: IfNotPresent
          args:
            - serve
            - --config=/etc/runnergate/config/config.yaml
            - --cert-dir=/etc/runnergate/tls
            - --webhook-address=:10250
            - --metrics-address=:8080
            - --health-address=:8081
          ports:
            - {name: webhook, containerPort: 10250}
            - {name: metrics, containerPort: 8080}
            - {name: health, containerPort: 8081}
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 3
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            # Keep listening until the API server has seen the endpoint go.
            preStop:
              sleep: {seconds: 5}
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 50m
              memory: 96Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: config, mountPath: /etc/runnergate/config, readOnly: true}
            - {name: tls, mountPath: /etc/runnergate/tls, readOnly: true}
            - {name: credentials, mountPath: /etc/runnergate/credentials, readOnly: true}
      volumes:
        - name: config
          configMap: {name: runnergate}
        - name: tls
          secret:
            secretName: "runnergate-tls"
        - name: credentials
          projected:
            sources:
              - secret:
                  name: "runnergate-credentials"
                  optional: true

---
# Source: runnergate/templates/mutating-webhooks.yaml
# An error in a match condition rejects the object under Fail and skips the hook
# under Ignore, so every field that may be absent is read with `.?`.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: runnergate
  labels:
    app.kubernetes.io/name: runnergate
    app.kubernetes.io/version: 0.2.0
  annotations:
    cert-manager.io/inject-ca-from: runnergate-system/runnergate
webhooks:
  - name: pods.enforce.runnergate.io
    # The one hook that fails closed: such a pod cannot register without its token.
    failurePolicy: Fail
    reinvocationPolicy: IfNeeded
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 10
    clientConfig:
      service: {name: runnergate, namespace: "runnergate-system", port: 443, path: /mutate/enforce}
    namespaceSelector:
      matchExpressions:
        - {key: runnergate.io/mode, operator: In, values: [enforce]}
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, "runnergate-system"]}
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
          object.metadata.?annotations[?"runnergate.io/scope"].hasValue() &&
          object.metadata.annotations[?"runnergate.io/token-env"].orValue("").trim().lowerAscii() != "none"
  - name: pods.audit.runnergate.io
    failurePolicy: Ignore
    reinvocationPolicy: IfNeeded
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 10
    clientConfig:
      service: {name: runnergate, namespace: "runnergate-system", port: 443, path: /mutate/audit}
    namespaceSelector:
      matchExpressions:
        - {key: runnergate.io/mode, operator: In, values: [audit]}
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, "runnergate-system"]}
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
          object.metadata.?annotations[?"runnergate.io/scope"].hasValue() &&
          object.metadata.annotations[?"runnergate.io/token-env"].orValue("").trim().lowerAscii() != "none"
  - name: deployments.enforce.runnergate.io
    failurePolicy: Ignore
    reinvocationPolicy: IfNeeded
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 10
    clientConfig:
      service: {name: runnergate, namespace: "runnergate-system", port: 443, path: /mutate/enforce}
    namespaceSelector:
      matchExpressions:
        - {key: runnergate.io/mode, operator: In, values: [enforce]}
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, "runnergate-system"]}
    rules:
      - {apiGroups: [apps], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [deployments]}
    matchConditions:
      # Any other Deployment needs only the validating hook.
      - name: may-need-recreate
        expression: >-
          object.spec.?strategy.?type.orValue("") == "Recreate" ? has(object.spec.strategy.rollingUpdate) :
          object.spec.?template.?spec.?volumes.orValue([]).exists(volume, has(volume.persistentVolumeClaim))

---
# Source: runnergate/templates/validating-webhooks.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: runnergate
  labels:
    app.kubernetes.io/name: runnergate
    app.kubernetes.io/version: 0.2.0
  annotations:
    cert-manager.io/inject-ca-from: runnergate-system/runnergate
webhooks:
  - name: workloads.enforce.runnergate.io
    failurePolicy: Ignore
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 10
    clientConfig:
      service: {name: runnergate, namespace: "runnergate-system", port: 443, path: /validate/enforce}
    namespaceSelector:
      matchExpressions:
        - {key: runnergate.io/mode, operator: In, values: [enforce]}
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, "runnergate-system"]}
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
  - name: bare-workloads.enforce.runnergate.io
    failurePolicy: Ignore
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 10
    clientConfig:
      service: {name: runnergate, namespace: "runnergate-system", port: 443, path: /validate/enforce}
    namespaceSelector:
      matchExpressions:
        - {key: runnergate.io/mode, operator: In, values: [enforce]}
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, "runnergate-system"]}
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
  - name: bare-pods.enforce.runnergate.io
    failurePolicy: Ignore
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 10
    clientConfig:
      service: {name: runnergate, namespace: "runnergate-system", port: 443, path: /validate/enforce}
    namespaceSelector:
      matchExpressions:
        - {key: runnergate.io/mode, operator: In, values: [enforce]}
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, "runnergate-system"]}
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
          object.metadata.?annotations[?"runnergate.io/scope"].hasValue() &&
          object.metadata.annotations[?"runnergate.io/token-env"].orValue("").trim().lowerAscii() != "none"
          ) && !object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false))
  - name: claims.enforce.runnergate.io
    failurePolicy: Ignore
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 10
    clientConfig:
      service: {name: runnergate, namespace: "runnergate-system", port: 443, path: /validate/enforce}
    namespaceSelector:
      matchExpressions:
        - {key: runnergate.io/mode, operator: In, values: [enforce]}
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, "runnergate-system"]}
    rules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [persistentvolumeclaims]}
  - name: scale.enforce.runnergate.io
    failurePolicy: Ignore
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 10
    clientConfig:
      service: {name: runnergate, namespace: "runnergate-system", port: 443, path: /validate/enforce}
    namespaceSelector:
      matchExpressions:
        - {key: runnergate.io/mode, operator: In, values: [enforce]}
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, "runnergate-system"]}
    rules:
      - apiGroups: [apps]
        apiVersions: [v1]
        operations: [UPDATE]
        resources: [deployments/scale, statefulsets/scale, replicasets/scale]
    matchConditions:
      - name: adds-replicas
        expression: object.?spec.?replicas.orValue(0) > oldObject.?spec.?replicas.orValue(0)
  - name: workloads.audit.runnergate.io
    failurePolicy: Ignore
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 10
    clientConfig:
      service: {name: runnergate, namespace: "runnergate-system", port: 443, path: /validate/audit}
    namespaceSelector:
      matchExpressions:
        - {key: runnergate.io/mode, operator: In, values: [audit]}
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, "runnergate-system"]}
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
  - name: bare-workloads.audit.runnergate.io
    failurePolicy: Ignore
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 10
    clientConfig:
      service: {name: runnergate, namespace: "runnergate-system", port: 443, path: /validate/audit}
    namespaceSelector:
      matchExpressions:
        - {key: runnergate.io/mode, operator: In, values: [audit]}
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, "runnergate-system"]}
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
  - name: bare-pods.audit.runnergate.io
    failurePolicy: Ignore
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 10
    clientConfig:
      service: {name: runnergate, namespace: "runnergate-system", port: 443, path: /validate/audit}
    namespaceSelector:
      matchExpressions:
        - {key: runnergate.io/mode, operator: In, values: [audit]}
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, "runnergate-system"]}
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
          object.metadata.?annotations[?"runnergate.io/scope"].hasValue() &&
          object.metadata.annotations[?"runnergate.io/token-env"].orValue("").trim().lowerAscii() != "none"
          ) && !object.metadata.?ownerReferences.orValue([]).exists(owner, owner.?controller.orValue(false))
  - name: claims.audit.runnergate.io
    failurePolicy: Ignore
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 10
    clientConfig:
      service: {name: runnergate, namespace: "runnergate-system", port: 443, path: /validate/audit}
    namespaceSelector:
      matchExpressions:
        - {key: runnergate.io/mode, operator: In, values: [audit]}
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, "runnergate-system"]}
    rules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [persistentvolumeclaims]}
  - name: scale.audit.runnergate.io
    failurePolicy: Ignore
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 10
    clientConfig:
      service: {name: runnergate, namespace: "runnergate-system", port: 443, path: /validate/audit}
    namespaceSelector:
      matchExpressions:
        - {key: runnergate.io/mode, operator: In, values: [audit]}
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, "runnergate-system"]}
    rules:
      - apiGroups: [apps]
        apiVersions: [v1]
        operations: [UPDATE]
        resources: [deployments/scale, statefulsets/scale, replicasets/scale]
    matchConditions:
      - name: adds-replicas
        expression: object.?spec.?replicas.orValue(0) > oldObject.?spec.?replicas.orValue(0)

---
# Source: runnergate/templates/certificate.yaml
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: runnergate-ca
  namespace: "runnergate-system"
  labels:
    app.kubernetes.io/name: runnergate
    app.kubernetes.io/version: 0.2.0
spec:
  isCA: true
  commonName: runnergate-ca
  secretName: runnergate-ca
  duration: 87600h
  # With one key for good, the old and the renewed CA each verify the other's
  # leaves, so it does not matter whether the bundle or a pod changes first.
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Never}
  issuerRef: {kind: Issuer, name: runnergate-selfsigned}
---
# Source: runnergate/templates/certificate.yaml
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: runnergate
  namespace: "runnergate-system"
  labels:
    app.kubernetes.io/name: runnergate
    app.kubernetes.io/version: 0.2.0
spec:
  secretName: runnergate-tls
  dnsNames:
    - runnergate.runnergate-system.svc
  duration: 2160h
  usages: [digital signature, server auth]
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Always}
  issuerRef:
    kind: Issuer
    name: runnergate-ca

---
# Source: runnergate/templates/certificate.yaml
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: runnergate-selfsigned
  namespace: "runnergate-system"
  labels:
    app.kubernetes.io/name: runnergate
    app.kubernetes.io/version: 0.2.0
spec:
  selfSigned: {}
---
# Source: runnergate/templates/certificate.yaml
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: runnergate-ca
  namespace: "runnergate-system"
  labels:
    app.kubernetes.io/name: runnergate
    app.kubernetes.io/version: 0.2.0
spec:
  ca: {secretName: runnergate-ca}
---
# Source: runnergate/templates/secret-policy.yaml
# RBAC limits a Secret's name but not its type, and Kubernetes fills a Secret of
# type service-account-token with the token of whichever account it names.
# A type never changes, so only creation is checked.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: runnergate-tokens
  labels:
    app.kubernetes.io/name: runnergate
    app.kubernetes.io/version: 0.2.0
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
# Source: runnergate/templates/secret-policy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: runnergate-tokens
  labels:
    app.kubernetes.io/name: runnergate
    app.kubernetes.io/version: 0.2.0
spec:
  policyName: runnergate-tokens
  validationActions: [Deny]
