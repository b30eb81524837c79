apiVersion: v1
kind: Service
metadata:
  name: runnergate
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "runnergate.labels" . | nindent 4 }}
spec:
  selector:
    {{- include "runnergate.selector" . | nindent 4 }}
  ports:
    - {name: webhook, port: 443, targetPort: webhook, appProtocol: https}
    - {name: metrics, port: 8080, targetPort: metrics, appProtocol: http}
