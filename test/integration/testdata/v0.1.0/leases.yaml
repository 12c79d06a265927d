# Leases as 0.1.0 stored them: one that it gave up on SIGTERM, and one that it held.
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  namespace: default
  name: given-up
spec:
  acquireTime: '2026-12-25T21:06:58.151892Z'
  holderIdentity: ''
  leaseDurationSeconds: 15
  leaseTransitions: 0
  renewTime: '2026-12-25T21:06:58.180296Z'
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  namespace: default
  name: reflector
spec:
  acquireTime: '2026-12-25T21:06:58.676686Z'
  holderIdentity: reflector-0_MTGKMDZT
  leaseDurationSeconds: 15
  leaseTransitions: 0
  renewTime: '2026-12-25T21:06:58.709801Z'
