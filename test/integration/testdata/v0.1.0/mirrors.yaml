# The mirrors that 0.1.0 stored for sources.yaml, less the fields that the API server sets.
---
apiVersion: v1
kind: Secret
metadata:
  namespace: app
  name: db
  annotations:
    reflector.v1.k8s.emberstack.com/auto-reflects: 'True'
    reflector.v1.k8s.emberstack.com/reflected-at: '2026-12-25T21:06:58Z'
    reflector.v1.k8s.emberstack.com/reflected-version: '206'
    reflector.v1.k8s.emberstack.com/reflects: vault/db
data:
  password: b25l
type: kubernetes.io/basic-auth
---
apiVersion: v1
kind: Secret
metadata:
  namespace: app
  name: shared
  labels:
    team: web
    tier: gold
  annotations:
    owner: web
    reflector.v1.k8s.emberstack.com/auto-reflects: 'True'
    reflector.v1.k8s.emberstack.com/reflected-annotations: owner
    reflector.v1.k8s.emberstack.com/reflected-as: shared
    reflector.v1.k8s.emberstack.com/reflected-at: '2026-12-25T21:06:58Z'
    reflector.v1.k8s.emberstack.com/reflected-labels: team,tier
    reflector.v1.k8s.emberstack.com/reflected-version: '208'
    reflector.v1.k8s.emberstack.com/reflects: vault/settings
data:
  b: dHdv
  first: b25l
type: Opaque
---
apiVersion: v1
kind: Secret
metadata:
  namespace: gold
  name: db
  annotations:
    reflector.v1.k8s.emberstack.com/auto-reflects: 'True'
    reflector.v1.k8s.emberstack.com/reflected-at: '2026-12-25T21:06:58Z'
    reflector.v1.k8s.emberstack.com/reflected-version: '206'
    reflector.v1.k8s.emberstack.com/reflects: vault/db
data:
  password: b25l
type: kubernetes.io/basic-auth
---
apiVersion: v1
kind: Secret
metadata:
  namespace: ops
  name: database
  annotations:
    reflector.v1.k8s.emberstack.com/auto-reflects: 'False'
    reflector.v1.k8s.emberstack.com/reflected-at: '2026-12-25T21:06:58Z'
    reflector.v1.k8s.emberstack.com/reflected-version: '206'
    reflector.v1.k8s.emberstack.com/reflection-key-mapping: password:pass
    reflector.v1.k8s.emberstack.com/reflects: vault/db
data:
  pass: b25l
type: Opaque
---
apiVersion: v1
kind: ConfigMap
metadata:
  namespace: app
  name: shared
  labels:
    team: web
    tier: gold
  annotations:
    owner: web
    reflector.v1.k8s.emberstack.com/auto-reflects: 'True'
    reflector.v1.k8s.emberstack.com/reflected-annotations: owner
    reflector.v1.k8s.emberstack.com/reflected-as: shared
    reflector.v1.k8s.emberstack.com/reflected-at: '2026-12-25T21:06:58Z'
    reflector.v1.k8s.emberstack.com/reflected-labels: team,tier
    reflector.v1.k8s.emberstack.com/reflected-version: '209'
    reflector.v1.k8s.emberstack.com/reflects: vault/settings
data:
  b: two
  first: one
---
apiVersion: v1
kind: ConfigMap
metadata:
  namespace: ops
  name: pulled
  labels:
    team: web
    tier: gold
  annotations:
    owner: web
    reflector.v1.k8s.emberstack.com/auto-reflects: 'False'
    reflector.v1.k8s.emberstack.com/reflected-annotations: owner
    reflector.v1.k8s.emberstack.com/reflected-at: '2026-12-25T21:06:58Z'
    reflector.v1.k8s.emberstack.com/reflected-labels: team,tier
    reflector.v1.k8s.emberstack.com/reflected-version: '209'
    reflector.v1.k8s.emberstack.com/reflects: vault/settings
data:
  a: one
  b: two
