# Each object that 0.1.0's chart made of values-off.yaml, less what those do not decide.
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: reflector, namespace: system}
  spec:
    replicas: 2
    template:
      spec:
        serviceAccountName: default
        containers:
        - args: ['--listen=:8080', --leader-elect, --leader-elect-namespace=system, --leader-elect-lease=reflector]
