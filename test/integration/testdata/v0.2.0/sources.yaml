# Sources and stubs for each mark that release 0.2.0 writes within one cluster.
---
apiVersion: v1
kind: Secret
metadata:
  name: db
  namespace: vault
  labels: {team: data}
  annotations:
    reflector.v1.k8s.emberstack.com/reflection-allowed: "true"
    reflector.v1.k8s.emberstack.com/reflection-allowed-namespaces: app,ops
    reflector.v1.k8s.emberstack.com/reflection-auto-enabled: "true"
    reflector.v1.k8s.emberstack.com/reflection-auto-namespaces: app
    reflector.v1.k8s.emberstack.com/reflection-keep-on-delete: "true"
    reflector.v1.k8s.emberstack.com/reflection-labels: "true"
    reflector.v1.k8s.emberstack.com/reflection-configmap-keys: ca.crt
    reflector.v1.k8s.emberstack.com/reflection-auto-configmap: trust
stringData: {ca.crt: one, password: one, token: one}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  namespace: vault
  annotations:
    reflector.v1.k8s.emberstack.com/reflection-allowed: "true"
    reflector.v1.k8s.emberstack.com/reflection-allowed-namespaces: app
    reflector.v1.k8s.emberstack.com/reflection-auto-enabled: "true"
    reflector.v1.k8s.emberstack.com/reflection-name-override: shared
data: {domain: example.com}
---
apiVersion: v1
kind: Secret
metadata:
  name: database
  namespace: ops
  annotations:
    reflector.v1.k8s.emberstack.com/reflects: vault/db
    reflector.v1.k8s.emberstack.com/reflection-key-mapping: password:DB_PASSWORD
    reflector.v1.k8s.emberstack.com/reflection-own-keys: mine
stringData: {mine: kept}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: pulled
  namespace: ops
  annotations:
    reflector.v1.k8s.emberstack.com/reflects-secret: vault/db
