# What a user writes. Each annotation of 0.1.0 is here, and makes a difference to mirrors.yaml.
---
apiVersion: v1
kind: Namespace
metadata:
  name: gold
  labels: {env: prod, tier: gold}
---
# Allowed, but not among the automatic ones.
apiVersion: v1
kind: Namespace
metadata:
  name: plain
  labels: {env: prod}
---
# Among the automatic ones, but not allowed.
apiVersion: v1
kind: Namespace
metadata:
  name: stranger
  labels: {tier: gold}
---
apiVersion: v1
kind: Namespace
metadata:
  name: excluded
  labels: {env: prod, tier: gold}
---
apiVersion: v1
kind: Namespace
metadata:
  name: unwilling
  labels: {env: prod, tier: gold}
  annotations:
    reflector.v1.k8s.emberstack.com/reflection-auto-disabled: "true"
---
apiVersion: v1
kind: Secret
metadata:
  namespace: vault
  name: db
  annotations:
    reflector.v1.k8s.emberstack.com/reflection-allowed: "true"
    reflector.v1.k8s.emberstack.com/reflection-allowed-namespaces: app,ops
    reflector.v1.k8s.emberstack.com/reflection-auto-enabled: "true"
    reflector.v1.k8s.emberstack.com/reflection-allowed-namespaces-selector: env=prod
    reflector.v1.k8s.emberstack.com/reflection-auto-namespaces: app
    reflector.v1.k8s.emberstack.com/reflection-auto-namespaces-selector: tier=gold
    reflector.v1.k8s.emberstack.com/reflection-excluded-namespaces: excl.*
type: kubernetes.io/basic-auth
stringData: {password: one}
---
apiVersion: v1
kind: Secret
metadata:
  namespace: ops
  name: database
  annotations:
    reflector.v1.k8s.emberstack.com/reflects: vault/db
    reflector.v1.k8s.emberstack.com/reflection-key-mapping: password:pass
---
apiVersion: v1
kind: Secret
metadata:
  namespace: vault
  name: settings
  labels: {team: web, tier: gold, private: here}
  annotations:
    owner: web
    private: here
    reflector.v1.k8s.emberstack.com/reflection-allowed: "true"
    reflector.v1.k8s.emberstack.com/reflection-allowed-namespaces: app,ops
    reflector.v1.k8s.emberstack.com/reflection-auto-enabled: "true"
    reflector.v1.k8s.emberstack.com/reflection-auto-namespaces: app
    reflector.v1.k8s.emberstack.com/reflection-name-override: shared
    reflector.v1.k8s.emberstack.com/reflection-keys: a,b
    reflector.v1.k8s.emberstack.com/reflection-auto-key-mapping: a:first
    reflector.v1.k8s.emberstack.com/reflection-labels: "true"
    reflector.v1.k8s.emberstack.com/reflection-labels-included: team,tier
    reflector.v1.k8s.emberstack.com/reflection-annotations: "true"
    reflector.v1.k8s.emberstack.com/reflection-annotations-included: own.*
stringData: {a: one, b: two, c: three}
---
apiVersion: v1
kind: ConfigMap
metadata:
  namespace: vault
  name: settings
  labels: {team: web, tier: gold, private: here}
  annotations:
    owner: web
    private: here
    reflector.v1.k8s.emberstack.com/reflection-allowed: "true"
    reflector.v1.k8s.emberstack.com/reflection-allowed-namespaces: app,ops
    reflector.v1.k8s.emberstack.com/reflection-auto-enabled: "true"
    reflector.v1.k8s.emberstack.com/reflection-auto-namespaces: app
    reflector.v1.k8s.emberstack.com/reflection-name-override: shared
    reflector.v1.k8s.emberstack.com/reflection-keys: a,b
    reflector.v1.k8s.emberstack.com/reflection-auto-key-mapping: a:first
    reflector.v1.k8s.emberstack.com/reflection-labels: "true"
    reflector.v1.k8s.emberstack.com/reflection-labels-included: team,tier
    reflector.v1.k8s.emberstack.com/reflection-annotations: "true"
    reflector.v1.k8s.emberstack.com/reflection-annotations-included: own.*
data: {a: one, b: two, c: three}
---
apiVersion: v1
kind: ConfigMap
metadata:
  namespace: ops
  name: pulled
  annotations:
    reflector.v1.k8s.emberstack.com/reflects: vault/settings
