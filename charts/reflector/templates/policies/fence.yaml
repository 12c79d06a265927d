{{- include "reflector.check" . }}
{{- /* Confines the controller's own account to mirrors. It looks at nobody else's writes, so users and the deletion of a namespace are free. */}}
{{- if include "reflector.hasPolicies" . }}
{{- $prefix := include "reflector.prefix" . }}
{{- $account := printf "system:serviceaccount:%s:%s" (include "reflector.namespace" .) (include "reflector.serviceAccountName" .) }}
{{ include "reflector.policy" (dict "root" . "suffix" "fence") }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: {{ include "reflector.kinds" . | splitList "," | toJson }}
        operations: [CREATE, UPDATE, DELETE]
  # The conditions pick the writes to refuse. A write that they let pass is spared the validation, which would convert the objects again.
  matchConditions:
    - name: is-the-controller
      expression: {{ print "request.userInfo.username == " (toJson $account) | toJson }}
    - name: is-no-write-of-a-mirror
      expression: |-
        ![oldObject, object].all(o, o == null || has(o.metadata.annotations) && (
          o.metadata.annotations[?'{{ $prefix }}reflects'].orValue('').trim() != '' ||
          o.metadata.annotations[?'{{ $prefix }}reflects-secret'].orValue('').trim() != '' ||
          o.metadata.annotations[?'{{ $prefix }}reflected-from'].orValue('').trim() != '')) ||
        request.operation == 'CREATE' && (
          object.metadata.annotations[?'{{ $prefix }}auto-reflects'].orValue('') != 'True' ||
          object.?type.orValue('') in ['kubernetes.io/service-account-token', 'bootstrap.kubernetes.io/token'])
  validations:
    - expression: "false"
      reason: Forbidden
      message: Reflector's account may create only marked mirrors, and change or delete only what is already a mirror or a stub.
{{- if .Values.configuration.controller.attachPullSecrets }}
---
{{ include "reflector.policy" (dict "root" . "suffix" "fence-accounts") }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [serviceaccounts]
        operations: [UPDATE]
  matchConditions:
    - name: is-the-controller
      expression: {{ print "request.userInfo.username == " (toJson $account) | toJson }}
  variables:
    - name: before
      expression: dyn(oldObject)
    - name: after
      expression: dyn(object)
    - name: sameFields
      expression: |-
        ['secrets', 'automountServiceAccountToken'].all(field, variables.before[?field] == variables.after[?field]) &&
        ['labels', 'finalizers', 'ownerReferences'].all(field, variables.before.metadata[?field] == variables.after.metadata[?field])
    - name: sameAnnotations
      expression: |-
        [variables.before, variables.after].all(account, account.metadata.?annotations.orValue({}).all(key,
          key == '{{ $prefix }}reflected-pull-secrets' ||
          variables.before.metadata.?annotations[?key] == variables.after.metadata.?annotations[?key]))
  validations:
    - expression: variables.sameFields && variables.sameAnnotations
      reason: Forbidden
      message: Of a ServiceAccount, Reflector's account may change only imagePullSecrets and its own mark.
{{- end }}
{{- end }}
