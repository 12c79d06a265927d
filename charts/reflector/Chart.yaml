apiVersion: v2
name: reflector
description: Keeps copies of Secrets and ConfigMaps in step across namespaces
type: application
version: 0.3.0
appVersion: 0.3.0
keywords: [secrets, configmaps, mirror, cert-manager]
