{{- include "reflector.check" . }}
{{- /* The fence for ServiceAccounts, which the controller patches only to attach pull secrets. */}}
{{- if and (include "reflector.hasPolicies" .) .Values.configuration.controller.attachPullSecrets }}
{{ include "reflector.policy" (dict "root" . "suffix" "-accounts") }}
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
      expression: {{ include "reflector.isController" . | toJson }}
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
          key == '{{ include "reflector.prefix" . }}reflected-pull-secrets' ||
          variables.before.metadata.?annotations[?key] == variables.after.metadata.?annotations[?key]))
  validations:
    - expression: variables.sameFields && variables.sameAnnotations
      reason: Forbidden
      message: Of a ServiceAccount, Reflector's account may change only imagePullSecrets and its own mark.
{{- end }}
