# The runner's repository is gone. Its Secrets and one claim also serve objects that have no pod just now,
# and two more claims only have names like its own.
apiVersion: v1
kind: Secret
metadata: {name: ingress-tls}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: site}
spec:
  tls: [{secretName: ingress-tls}]
  defaultBackend: {service: {name: site, port: {number: 80}}}
---
apiVersion: v1
kind: Secret
metadata: {name: pull-login}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: site}
imagePullSecrets: [{name: pull-login}]
---
apiVersion: v1
kind: Secret
metadata: {name: scale-set-login}
---
apiVersion: actions.github.com/v1alpha1
kind: AutoscalingRunnerSet
metadata: {name: pool}
spec: {githubConfigUrl: "https://github.example.com/acme/widgets", githubConfigSecret: scale-set-login}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: postgres}   # stands in for a database operator's resource
---
apiVersion: v1
kind: Secret
metadata:
  name: postgres-app
  ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: postgres, controller: true}]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: reports
  ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: postgres, controller: true}]
spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: state-runner-2026}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: state-runner-00}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: runner}
spec:
  selector: {matchLabels: {app: runner}}
  template:
    metadata: {labels: {app: runner}, annotations: {runnergate.io/scope: acme/gone}}
    spec:
      containers:
        - name: runner
          image: gitea/act_runner:0.2.13
          envFrom: [{secretRef: {name: scale-set-login}}, {secretRef: {name: postgres-app}}]
          volumeMounts:
            - {name: state, mountPath: /data}
            - {name: reports, mountPath: /reports}
            - {name: tls, mountPath: /tls}
            - {name: docker, mountPath: /root/.docker}
      volumes:
        - {name: reports, persistentVolumeClaim: {claimName: reports}}
        - {name: tls, secret: {secretName: ingress-tls}}
        - {name: docker, secret: {secretName: pull-login}}
  volumeClaimTemplates:
    - metadata: {name: state}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
