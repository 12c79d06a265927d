{{/* The rule that admits a write which starts or widens a push only from a user who could have made the mirrors. */}}

{{/* The API server's budget for one policy has room for 28 checks of rights, and a target may need two. */}}
{{- define "reflector.maxTargets" }}10{{ end -}}

{{/* The API group of the right to push. No server serves it: only RBAC knows it. */}}
{{- define "reflector.pushGroup" -}}
{{ include "reflector.prefix" . | trimSuffix "/" }}
{{- end -}}

{{- define "reflector.pushVariables" -}}
{{- $mirrored := include "reflector.kinds" . | splitList "," -}}
{{- $kinds := include "reflector.sourceKinds" . | fromYamlArray -}}
{{- $maxTargets := include "reflector.maxTargets" . | int -}}
{{- $operators := list -}}
{{- range $kinds }}{{ $operators = concat $operators (.operators | default list) }}{{ end -}}
# Each side's places from which an ExternalSecret takes further annotations.
- name: templateFrom
  expression: |-
    variables.objects.map(o, !variables.isExternalSecret ? [] :
      o.?spec.?target.?template.?templateFrom.orValue([]).filter(from, from.?target.orValue('').matches('(?i)annotations|metadata')))
# For each side, whether it may have any annotation at all, for all that can be seen here.
- name: unreadable
  expression: |-
    [0, 1].map(side,
      size(variables.templateFrom[side]) > 0 ||
      variables.json[side] != '' && (
        !variables.json[side].matches(r'^\s*\{(?:[\s,]|"labels"\s*:\s*null|{{ include "reflector.jsonSection" . }})*\}\s*$') ||
        variables.pairs[side].exists(p, size(variables.pairs[side].filter(other, other[0] == p[0])) > 1)))
# For each side, whether all its annotations are known as the controller will see them.
- name: certain
  expression: "[0, 1].map(side, !variables.unreadable[side] && size(variables.computed[side]) == 0)"
# Each side's names of Secrets, which their mirrors get too.
- name: secretNames
  expression: |-
    variables.objects.map(o,
      {{- range $kinds }}
      {{- if .secretNames }}
      variables.resource == {{ print .group "/" .resource | toJson }} ? {{ .secretNames }} :
      {{- else if .secretName }}
      variables.resource == {{ print .group "/" .resource | toJson }} ? [{{ include "reflector.at" .secretName }}.orValue('')] :
      {{- end }}
      {{- end }}
      [o.?metadata.?name.orValue('')])
# For each side, whether it allows mirrors and is no mirror itself.
- name: mayPush
  expression: |-
    [0, 1].map(side, 'reflection-allowed' in variables.enabled[side] &&
      ['reflects', 'reflects-secret'].all(name, variables.values[side][name] == '' || name in variables.computed[side]))
- name: sourceKind
  expression: "variables.resource == '/configmaps' ? 'configmaps' : '{{ has "secrets" $mirrored | ternary "secrets" "configmaps" }}'"
# Each side's kinds of automatic mirror.
- name: pushed
  expression: |-
    [0, 1].map(side,
      (variables.unreadable[side] || variables.mayPush[side] && 'reflection-auto-enabled' in variables.enabled[side] ? [variables.sourceKind] : [])
      {{- if eq (len $mirrored) 2 }} +
      (variables.sourceKind != 'configmaps' && (variables.unreadable[side] || variables.mayPush[side] &&
        ['reflection-auto-configmap', 'reflection-configmap-keys'].all(name, variables.values[side][name] != '')) ? ['configmaps'] : [])
      {{- end }})
- name: unchanged
  expression: |-
    sets.equivalent(variables.pairs[0], variables.pairs[1]) &&
    variables.secretNames[0] == variables.secretNames[1] &&
    variables.templateFrom[0] == variables.templateFrom[1] &&
    variables.unreadable[0] == variables.unreadable[1] &&
    (!variables.unreadable[1] || variables.json[0] == variables.json[1])
- name: needsCheck
  expression: size(variables.pushed[1]) > 0 && !variables.unchanged

# A push goes to the namespaces that are in both scopes. It reaches no new one if each old scope contains a new scope.
- name: reachesNoNewNamespace
  expression: |-
    sets.contains(variables.entries[1]['reflection-excluded-namespaces'], variables.entries[0]['reflection-excluded-namespaces']) &&
    variables.scopes[0].all(old, old.everything || variables.scopes[1].exists(now, !now.everything &&
      (now.selector == '' || old.selector != '' && (now.selector + ',').startsWith(old.selector + ',')) &&
      now.entries.all(entry, entry in old.entries || entry.matches(r'^[a-z0-9-]+(\.\*)?$') &&
        old.entries.exists(pattern, pattern.matches(r'^[a-z0-9-]+\.\*$') && entry.startsWith(pattern.replace('.*', ''))))))
- name: makesNoNewObject
  expression: |-
    sets.contains(variables.pushed[0], variables.pushed[1]) &&
    sets.contains(variables.secretNames[0], variables.secretNames[1]) &&
    variables.before['reflection-name-override'] == variables.after['reflection-name-override'] &&
    variables.after['reflection-auto-configmap'] in ['', variables.before['reflection-auto-configmap']] &&
    ['reflection-clusters', 'reflection-service-accounts'].all(list, sets.contains(variables.entries[0][list], variables.entries[1][list]))
- name: sendsNothingNew
  expression: |-
    ['reflection-labels', 'reflection-annotations'].all(name, name in variables.enabled[0] || !(name in variables.enabled[1])) &&
    variables.before['reflection-auto-key-mapping'] == variables.after['reflection-auto-key-mapping'] &&
    variables.pairs[1].all(p, !p[0].startsWith('reflection-template.') || p in variables.pairs[0]) &&
    sets.contains(variables.entries[0]['reflection-configmap-keys'], variables.entries[1]['reflection-configmap-keys']) &&
    ['reflection-keys', 'reflection-labels-included', 'reflection-annotations-included'].all(filter,
      variables.before[filter] == '' || variables.after[filter] != '' && sets.contains(variables.entries[0][filter], variables.entries[1][filter]))
# A misspelt annotation, or a blank filter, may have frozen the old push, which then says nothing of what was permitted.
- name: narrows
  expression: |-
    size(variables.pushed[0]) > 0 && variables.certain == [true, true] &&
    variables.pairs[0].all(p, p[0] in variables.before || p[0].matches('^(?:reflected-|auto-reflects$|reflection-template[.])')) &&
    !(['reflection-keys', ''] in variables.pairs[0]) &&
    variables.makesNoNewObject && variables.sendsNothingNew && variables.reachesNoNewNamespace

# An operator may create Secrets alone. Its users' right to push a ConfigMap was checked when they asked for it.
- name: isOperator
  expression: |-
    request.userInfo.username.startsWith('system:serviceaccount:') &&
    {{ compact $operators | toJson }}.exists(name, request.userInfo.username.split(':')[3].contains(name))
- name: mayCreateEverywhere
  expression: |-
    (variables.isOperator ? [variables.sourceKind] : variables.pushed[1])
      .all(kind, authorizer.group('').resource(kind).check('create').allowed())
# No namespace is named, as a wildcard in a tenant's own Role would then pass.
- name: hasPushRole
  expression: authorizer.group('{{ include "reflector.pushGroup" . }}').resource('sources').check('push').allowed()
- name: plainLists
  expression: |-
    variables.scopes[1].map(scope,
      !scope.unset && scope.selector == '' && scope.entries.all(entry, entry.matches('^[a-z0-9-]+$')),
      scope.entries)
# The source's own namespace gets a mirror only of another name or kind.
- name: targets
  expression: |-
    variables.plainLists[0].filter(name,
      variables.plainLists.all(list, name in list) &&
      !(name in variables.entries[1]['reflection-excluded-namespaces']) &&
      (name != request.namespace || variables.after['reflection-name-override'] + variables.after['reflection-auto-configmap'] != ''))
# One expression has room for only two checks of rights.
{{- range until $maxTargets }}
- name: mayCreateInTarget{{ . }}
  expression: |-
    size(variables.targets) <= {{ . }} ||
    variables.pushed[1].all(kind, authorizer.group('').resource(kind).namespace(variables.targets[{{ . }}]).check('create').allowed())
{{- end }}
- name: mayCreateInEachTarget
  expression: |-
    variables.certain[1] && variables.after['reflection-clusters'] == '' &&
    size(variables.plainLists) > 0 && size(variables.targets) <= {{ $maxTargets }}
    {{- range until $maxTargets }} &&
    variables.mayCreateInTarget{{ . }}
    {{- end }}

# The entries of managedFields that own all of the source's annotations.
- name: soleOwners
  expression: |-
    variables.objects[1].metadata.?managedFields.orValue([]).filter(entry,
      variables.maps[1].all(key, !key.startsWith('{{ include "reflector.prefix" . }}reflection-') ||
        entry.?fieldsV1[?'f:metadata'][?'f:annotations'][?('f:' + key)].hasValue()))
# Without this, a user could put half of a push on a Secret, and have an operator add the other half. Only the writer
# owns a value that it has just set. If it has only removed some, its entry is one that has changed.
- name: writerOwnsAnnotations
  expression: |-
    variables.soleOwners.exists(entry,
      entry.manager == dyn(request).?options.?fieldManager.orValue(entry.manager) && (
        variables.pairs[1].exists(p, p[0].startsWith('reflection-') && !(p in variables.pairs[0])) ||
        !(entry in variables.objects[0].metadata.?managedFields.orValue([]))))
{{- end -}}

{{- define "reflector.pushValidations" -}}
- expression: >-
    !variables.needsCheck || variables.mayCreateEverywhere || variables.hasPushRole ||
    variables.narrows || variables.mayCreateInEachTarget
  reason: Forbidden
  message: >-
    This starts or widens a push, by which Reflector creates copies in other namespaces, or it may once an operator has filled it in.
    That needs one of three rights: to create the copies' kind in every namespace;
    or {{ if .Values.rbac.enabled }}the ClusterRole {{ include "reflector.fullname" . }}-push, through a ClusterRoleBinding{{ else }}a ClusterRole with the verb push on sources.{{ include "reflector.pushGroup" . }}{{ end }};
    or to create that kind in each target, where reflection-auto-namespaces or reflection-allowed-namespaces lists
    at most {{ include "reflector.maxTargets" . }} plain names, with no pattern or selector. Without a push, the other namespaces can still pull the source.
- expression: >-
    !variables.isOperator || request.resource.group != '' || oldObject == null ||
    !variables.needsCheck || variables.writerOwnsAnnotations || variables.narrows
  reason: Forbidden
  message: >-
    This starts or widens a push that rests in part on annotations which someone else has put on the Secret, and an operator may not do that.
    First make the same change on the Secret yourself, which is then checked against your own rights.
{{- end -}}
