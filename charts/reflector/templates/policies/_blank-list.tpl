{{/* The rule that refuses an update which opens a source to every namespace by leaving out its list. */}}

{{- define "reflector.blankListVariables" -}}
# For each side, whether no list or selector limits it.
- name: open
  expression: variables.scopes.map(scopes, scopes.all(scope, scope.everything))
- name: hasAllowedList
  expression: "!variables.scopes[1][0].unset"
- name: losesAList
  expression: "[0, 1].exists(scope, !variables.scopes[0][scope].unset && variables.scopes[1][scope].unset)"
{{- end -}}

{{- define "reflector.blankListValidations" -}}
- expression: >-
    request.operation != 'UPDATE' || !('reflection-allowed' in variables.enabled[1]) ||
    variables.hasAllowedList || !variables.losesAList || variables.open[0] || !variables.open[1]
  reason: Forbidden
  message: >-
    This leaves the source's list of namespaces blank or missing, which opens the source to every namespace.
    Look for a Helm or Flux variable that is not set. If you do mean every namespace, set reflection-allowed-namespaces to ".*".
{{- end -}}
