# Inputs for the Warnings in events.txt. The test adds those that a file cannot hold.
---
apiVersion: v1
kind: Secret
metadata:
  namespace: vault
  name: invalid
  annotations:
    reflector.v1.k8s.emberstack.com/reflection-allowed: maybe
---
apiVersion: v1
kind: Secret
metadata:
  namespace: vault
  name: unknown
  annotations:
    reflector.v1.k8s.emberstack.com/reflection-allowwed: "true"
---
apiVersion: v1
kind: Secret
metadata:
  namespace: vault
  name: suspicious
  annotations:
    reflector.v1.k8s.emberstack.com/reflection-allowed: "true"
    reflector.v1.k8s.emberstack.com/reflection-allowed-namespaces: team-*
---
# The next pattern takes too long on this name.
apiVersion: v1
kind: Namespace
metadata:
  name: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa
---
apiVersion: v1
kind: Secret
metadata:
  namespace: vault
  name: slow
  annotations:
    reflector.v1.k8s.emberstack.com/reflection-allowed: "true"
    reflector.v1.k8s.emberstack.com/reflection-allowed-namespaces: '(a|aa|a?a)+\1(?<=b)'
    reflector.v1.k8s.emberstack.com/reflection-auto-enabled: "true"
---
apiVersion: v1
kind: Secret
metadata:
  namespace: app
  name: taken
---
apiVersion: v1
kind: Secret
metadata:
  namespace: vault
  name: taken
  annotations:
    reflector.v1.k8s.emberstack.com/reflection-allowed: "true"
    reflector.v1.k8s.emberstack.com/reflection-allowed-namespaces: app
    reflector.v1.k8s.emberstack.com/reflection-auto-enabled: "true"
stringData: {value: one}
---
apiVersion: v1
kind: Secret
metadata:
  namespace: app
  name: unavailable
  annotations:
    reflector.v1.k8s.emberstack.com/reflects: vault/missing
---
apiVersion: v1
kind: Secret
metadata:
  namespace: app
  name: cycle
  annotations:
    reflector.v1.k8s.emberstack.com/reflects: app/cycle
---
apiVersion: v1
kind: ConfigMap
metadata:
  namespace: vault
  name: kube-root-ca.crt
  annotations:
    reflector.v1.k8s.emberstack.com/reflection-allowed: "true"
    reflector.v1.k8s.emberstack.com/reflection-allowed-namespaces: app
    reflector.v1.k8s.emberstack.com/reflection-auto-enabled: "true"
---
apiVersion: v1
kind: Secret
metadata:
  namespace: app
  name: immutable
  annotations:
    reflector.v1.k8s.emberstack.com/reflects: vault/taken
immutable: true
---
apiVersion: v1
kind: Secret
metadata:
  namespace: app
  name: mistyped
  annotations:
    reflector.v1.k8s.emberstack.com/reflects: vault/taken
type: example.com/other
---
apiVersion: v1
kind: Secret
metadata:
  namespace: vault
  name: conflict
  annotations:
    reflector.v1.k8s.emberstack.com/reflection-allowed: "true"
    reflector.v1.k8s.emberstack.com/reflection-allowed-namespaces: app
    reflector.v1.k8s.emberstack.com/reflection-auto-enabled: "true"
    reflector.v1.k8s.emberstack.com/reflection-auto-key-mapping: a:b
stringData: {a: one, b: two}
---
apiVersion: v1
kind: Secret
metadata:
  namespace: vault
  name: keyless
  annotations:
    reflector.v1.k8s.emberstack.com/reflection-allowed: "true"
    reflector.v1.k8s.emberstack.com/reflection-allowed-namespaces: app
    reflector.v1.k8s.emberstack.com/reflection-auto-enabled: "true"
    reflector.v1.k8s.emberstack.com/reflection-keys: value,missing
stringData: {value: one}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  namespace: app
  name: claimed
  annotations:
    reflector.v1.k8s.emberstack.com/reflection-allowed: "true"
spec: {secretName: claimed, commonName: example.com, issuerRef: {name: ca}}
---
apiVersion: v1
kind: Secret
metadata:
  namespace: vault
  name: claimed
  annotations:
    reflector.v1.k8s.emberstack.com/reflection-allowed: "true"
    reflector.v1.k8s.emberstack.com/reflection-allowed-namespaces: app
    reflector.v1.k8s.emberstack.com/reflection-auto-enabled: "true"
