groups:
  - name: runnergate
    rules:
      - alert: RunnergateDown
        expr: absent(up{job="runnergate"} == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No runnergate replica is up
          description: Nothing is being checked, and new runner pods that need a token are waiting. Run `runnergate doctor`.
      - alert: RunnergateFinding
        expr: max by (rule, namespace, kind, name) (runnergate_finding) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.name }} has the finding {{ $labels.rule }}"
          description: Run `runnergate scan -A` for the cause and the remedy.
      - alert: RunnergateWatcherStale
        expr: time() - max(runnergate_watch_last_success_timestamp_seconds) > 3600 or (absent(runnergate_watch_last_success_timestamp_seconds) and on () up{job="runnergate"} == 1)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: runnergate's watcher is not finishing its scans
          description: Findings are out of date. Read the log of the pod that holds the Lease runnergate.
      - alert: RunnergateCertificateExpiring
        expr: min(runnergate_certificate_expiry_timestamp_seconds) - time() < 7 * 86400
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: runnergate's serving certificate has under 7 days left
          description: Once it expires, the API server cannot call the webhook. Run `runnergate doctor`.
      - alert: RunnergateAdmissionErrors
        expr: sum(rate(runnergate_admissions_total{result="error"}[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: runnergate is admitting objects that it could not check
          description: Its log names the cause of each error.
      - alert: RunnergateCredentialRefused
        expr: sum by (forge) (rate(runnergate_forge_requests_total{call=~"lookup|mint", result="refused"}[10m])) > 0
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "Forge {{ $labels.forge }} refuses runnergate's credential"
          description: Scopes are not checked and tokens are not renewed. Run `runnergate doctor`, and replace the credential.
