apiVersion: v2
name: reflector
description: Keeps copies of Secrets and ConfigMaps in step across namespaces
type: application
version: 0.2.0
appVersion: 0.2.0
keywords: [secrets, configmaps, mirror, cert-manager]
