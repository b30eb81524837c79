# Namespace prefix: github
apiVersion: actions.summerwind.dev/v1alpha1
kind: RunnerDeployment
metadata: {name: legacy}
spec: {replicas: 0, template: {spec: {repository: acme/widgets}}}
