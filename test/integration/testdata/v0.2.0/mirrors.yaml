# What release 0.2.0 made of sources.yaml.
---
apiVersion: v1
data:
  ca.crt: b25l
  password: b25l
  token: b25l
kind: Secret
metadata:
  annotations:
    reflector.v1.k8s.emberstack.com/auto-reflects: "True"
    reflector.v1.k8s.emberstack.com/reflected-at: "2026-12-30T06:55:10Z"
    reflector.v1.k8s.emberstack.com/reflected-keep: "true"
    reflector.v1.k8s.emberstack.com/reflected-labels: team
    reflector.v1.k8s.emberstack.com/reflected-version: "200"
    reflector.v1.k8s.emberstack.com/reflects: vault/db
  labels:
    team: data
  name: db
  namespace: app
type: Opaque
---
apiVersion: v1
data:
  DB_PASSWORD: b25l
  ca.crt: b25l
  mine: a2VwdA==
  token: b25l
kind: Secret
metadata:
  annotations:
    reflector.v1.k8s.emberstack.com/auto-reflects: "False"
    reflector.v1.k8s.emberstack.com/reflected-at: "2026-12-30T06:55:10Z"
    reflector.v1.k8s.emberstack.com/reflected-labels: team
    reflector.v1.k8s.emberstack.com/reflected-version: "200"
    reflector.v1.k8s.emberstack.com/reflection-key-mapping: password:DB_PASSWORD
    reflector.v1.k8s.emberstack.com/reflection-own-keys: mine
    reflector.v1.k8s.emberstack.com/reflects: vault/db
  labels:
    team: data
  name: database
  namespace: ops
type: Opaque
---
apiVersion: v1
data:
  domain: example.com
kind: ConfigMap
metadata:
  annotations:
    reflector.v1.k8s.emberstack.com/auto-reflects: "True"
    reflector.v1.k8s.emberstack.com/reflected-as: shared
    reflector.v1.k8s.emberstack.com/reflected-at: "2026-12-30T06:55:10Z"
    reflector.v1.k8s.emberstack.com/reflected-version: "201"
    reflector.v1.k8s.emberstack.com/reflects: vault/settings
  name: shared
  namespace: app
---
apiVersion: v1
data:
  ca.crt: one
kind: ConfigMap
metadata:
  annotations:
    reflector.v1.k8s.emberstack.com/auto-reflects: "True"
    reflector.v1.k8s.emberstack.com/reflected-as: trust
    reflector.v1.k8s.emberstack.com/reflected-at: "2026-12-30T06:55:10Z"
    reflector.v1.k8s.emberstack.com/reflected-from: secret/vault/db
    reflector.v1.k8s.emberstack.com/reflected-keep: "true"
    reflector.v1.k8s.emberstack.com/reflected-labels: team
    reflector.v1.k8s.emberstack.com/reflected-version: "200"
  labels:
    team: data
  name: trust
  namespace: app
---
apiVersion: v1
data:
  ca.crt: one
kind: ConfigMap
metadata:
  annotations:
    reflector.v1.k8s.emberstack.com/auto-reflects: "False"
    reflector.v1.k8s.emberstack.com/reflected-at: "2026-12-30T06:55:10Z"
    reflector.v1.k8s.emberstack.com/reflected-from: secret/vault/db
    reflector.v1.k8s.emberstack.com/reflected-labels: team
    reflector.v1.k8s.emberstack.com/reflected-version: "200"
    reflector.v1.k8s.emberstack.com/reflects-secret: vault/db
  labels:
    team: data
  name: pulled
  namespace: ops
