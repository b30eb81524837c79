apiVersion: apps/v1
kind: Deployment
metadata: {name: runner}
spec:
  selector:
    matchLabels: {app: runner}
  template:
    metadata:
      labels: {app: runner}
      annotations:
        runnergate.io/scope: {{ .Repository }}
    spec:
      dnsPolicy: Default
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: runner
          image: localhost/github-runner:e2e
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          env:
            - {name: REPO_URL, value: "{{ .URL }}/{{ .Repository }}"}
            - {name: REGISTRATION_URL, value: "{{ .RegistrationURL }}"}
            {{- with .Token }}
            - {name: RUNNER_TOKEN, value: "{{ . }}"}
            {{- end }}
