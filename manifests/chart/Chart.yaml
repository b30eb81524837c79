apiVersion: v2
name: runnergate
description: An admission webhook for self-hosted Gitea, Forgejo and GitHub runners
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.31.0-0"
keywords: [admission-webhook, ci, runners, gitea, forgejo, github]
