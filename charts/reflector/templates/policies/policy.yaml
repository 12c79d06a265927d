{{- include "reflector.check" . }}
{{- /*
One policy holds all three rules: _fence.tpl, _blank-list.tpl and _push.tpl. The API server converts each
written Secret and ConfigMap once for every policy that names its kind, and that is most of what a policy costs.
*/}}
{{- with include "reflector.noPoliciesNote" . }}
# {{ replace "\n" "\n# " . }}
{{- end }}
{{- if include "reflector.hasPolicies" . }}
{{- $checksPushes := include "reflector.checksPushes" . }}
{{ include "reflector.policy" (dict "root" . "suffix" "") }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      {{- range include "reflector.sourceKinds" . | fromYamlArray }}
      - apiGroups: [{{ toJson .group }}]
        apiVersions: ["*"]
        {{- /* An Ingress's annotations can also be written through its status. */}}
        resources: [{{ toJson .resource }}{{ if eq .resource "ingresses" }}, "ingresses/status"{{ end }}]
        operations: [CREATE, UPDATE{{ if not .group }}, DELETE{{ end }}]
      {{- end }}
  matchConditions:
    # Nearly every write ends here: also a mirror's, and one that changes only a source's data.
    - name: may-break-a-rule
      expression: |-
        request.resource.group != '' ||
        object != null && object.metadata.?annotations[?'{{ include "reflector.prefix" . }}reflection-allowed'].hasValue() &&
          (oldObject == null || oldObject.metadata.?annotations.orValue({}) != object.metadata.annotations) ||
        {{- include "reflector.crossesFence" . | nindent 8 }}
  variables:
    {{- include "reflector.sourceVariables" . | nindent 4 }}
    {{- include "reflector.blankListVariables" . | nindent 4 }}
    {{- if $checksPushes }}
    {{- include "reflector.pushVariables" . | nindent 4 }}
    {{- end }}
  validations:
    {{- include "reflector.fenceValidations" . | nindent 4 }}
    {{- include "reflector.blankListValidations" . | nindent 4 }}
    {{- if $checksPushes }}
    {{- include "reflector.pushValidations" . | nindent 4 }}
    {{- end }}
{{- end }}
