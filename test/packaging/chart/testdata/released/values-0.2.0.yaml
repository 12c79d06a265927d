# On top of values.yaml: the values that came with 0.2.0.
configuration:
  controller: {massDeleteGrace: 15m, massDeleteThreshold: 5, attachPullSecrets: true, clusterName: hub}
sources:
  - {kind: Secret, namespace: vault, name: db, annotations: {reflection-allowed: "true"}}
clusters: {existingSecret: others, key: config}
networkPolicy: {dns: false}
