# Apply this in each cluster that a hub pushes mirrors to. See docs/clusters.md.
#
# The binding and the fence name the hub's user with the same text. If the hub logs in as someone
# else than the ServiceAccount below, replace that text in both, or the hub has rights and no fence.
apiVersion: v1
kind: Namespace
metadata:
  name: reflector
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: reflector-hub
  namespace: reflector
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: reflector-hub
rules:
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [list, watch]
  - apiGroups: [cert-manager.io]
    resources: [certificates]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [secrets, configmaps]
    verbs: [get, list, watch, create, update, delete]
  # Without these three, a mirror is deleted at its deadline even if it is in use.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses]
    verbs: [list]
  - apiGroups: [gateway.networking.k8s.io]
    resources: [gateways]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: reflector-hub
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: reflector-hub
subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: User
    name: 'system:serviceaccount:reflector:reflector-hub'
---
# The fence, which needs Kubernetes 1.30. It is tighter than the hub's own, as a hub fills no stub here.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: reflector-hub-fence
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [secrets, configmaps]
        operations: [CREATE, UPDATE, DELETE]
  # The conditions pick the writes to refuse.
  matchConditions:
    - name: is-the-hub
      expression: |-
        request.userInfo.username == 'system:serviceaccount:reflector:reflector-hub'
    - name: is-no-write-of-a-hubs-mirror
      expression: |-
        ![oldObject, object].all(o, o == null ||
          o.metadata.?annotations[?'reflector.v1.k8s.emberstack.com/reflected-from'].orValue('').contains('@')) ||
        request.operation == 'CREATE' && (
          object.metadata.annotations[?'reflector.v1.k8s.emberstack.com/auto-reflects'].orValue('') != 'True' ||
          object.?type.orValue('') in ['kubernetes.io/service-account-token', 'bootstrap.kubernetes.io/token'])
  validations:
    - expression: "false"
      reason: Forbidden
      message: A Reflector hub's account may create, change and delete only a hub's marked mirrors.
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: reflector-hub-fence
spec:
  policyName: reflector-hub-fence
  validationActions: [Deny]
