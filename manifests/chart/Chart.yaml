apiVersion: v2
name: berth
description: A second kube-scheduler with Berth as its extender, the federation controller and the GPU agent
type: application
version: 0.2.0
appVersion: 0.2.0
# Sidecar containers, admission policies and a webhook's match conditions.
kubeVersion: ">=1.30.0-0"
