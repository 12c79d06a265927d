{{- include "reflector.check" . }}
{{- /* Refuses an update that opens a source to every namespace by leaving out its list. */}}
{{- if include "reflector.hasPolicies" . }}
{{ include "reflector.policy" (dict "root" . "suffix" "blank-list") }}
spec:
  {{- include "reflector.sourceWrites" (dict "root" . "operations" (list "UPDATE")) | nindent 2 }}
  variables:
    {{- include "reflector.sourceVariables" . | nindent 4 }}
    # For each side, whether no list or selector limits it.
    - name: open
      expression: variables.scopes.map(scopes, scopes.all(scope, scope.everything))
    - name: losesAList
      expression: "[0, 1].exists(scope, !variables.scopes[0][scope].unset && variables.scopes[1][scope].unset)"
  validations:
    - expression: >-
        !('reflection-allowed' in variables.enabled[1]) ||
        variables.after['reflection-allowed-namespaces'] + variables.after['reflection-allowed-namespaces-selector'] != '' ||
        !variables.losesAList || variables.open[0] || !variables.open[1]
      reason: Forbidden
      message: >-
        This leaves the source's list of namespaces blank or missing, which opens the source to every namespace.
        Look for a Helm or Flux variable that is not set. If you do mean every namespace, set reflection-allowed-namespaces to ".*".
{{- end }}
