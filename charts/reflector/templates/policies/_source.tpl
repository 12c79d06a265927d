{{/*
The variables that the two rules about sources share. They restate in CEL how the controller reads annotations, and
test/packaging/policy plays the two against each other. They use only the CEL that Kubernetes 1.30 has.

A variable whose comment says "each side" is a list of two: before the write, and after it.
*/}}

{{/* The annotations that hold a list, without their prefix. */}}
{{- define "reflector.listAnnotations" -}}
- reflection-allowed-namespaces
- reflection-auto-namespaces
- reflection-excluded-namespaces
- reflection-clusters
- reflection-service-accounts
- reflection-keys
- reflection-configmap-keys
- reflection-labels-included
- reflection-annotations-included
{{- end -}}

{{/* All other annotations that users write on a Secret or a ConfigMap. */}}
{{- define "reflector.otherAnnotations" -}}
- reflection-allowed
- reflection-allowed-namespaces-selector
- reflection-auto-enabled
- reflection-auto-namespaces-selector
- reflection-auto-configmap
- reflection-name-override
- reflection-auto-key-mapping
- reflection-labels
- reflection-annotations
- reflection-keep-on-delete
- reflection-skip-checks
- reflection-waves
- reflection-wave-wait
- reflection-paused
- reflects
- reflects-secret
- reflection-key-mapping
- reflection-own-keys
{{- end -}}

{{/* CEL for a test of whether the request is for a kind with the syntax, from root and syntax. */}}
{{- define "reflector.hasSyntax" -}}
{{- $resources := list -}}
{{- range include "reflector.sourceKinds" .root | fromYamlArray -}}
{{- if eq (toString .syntax) $.syntax }}{{ $resources = append $resources (print .group "/" .resource) }}{{ end -}}
{{- end -}}
{{ empty $resources | ternary "false" (print "variables.resource in " (toJson $resources)) }}
{{- end -}}

{{/* CEL has no JSON parser. These two patterns match the JSON that people write, and all other JSON counts as unreadable. */}}
{{- define "reflector.jsonPair" -}}
"[^"\\]*"\s*:\s*"(?:[^"\\]|\\.)*"
{{- end -}}

{{- define "reflector.jsonSection" -}}
"(?i:annotations|labels)"\s*:\s*\{(?:[\s,]|{{ include "reflector.jsonPair" . }})*\}
{{- end -}}

{{- define "reflector.sourceVariables" -}}
{{- $prefix := include "reflector.prefix" . -}}
{{- $lists := include "reflector.listAnnotations" . | fromYamlArray -}}
{{- $others := include "reflector.otherAnnotations" . | fromYamlArray -}}
{{- /* A list that has any other character or bracket is not split, as the controller may split it elsewhere. */ -}}
{{- $entry := `(?:[\w.*+?|^$/:@-]|\\[dw.-]|\[[\w^-]+\]|\{[0-9,]+\}|\([\w.*+?|^$:!=-]*\))+` -}}
- name: resource
  expression: request.resource.group + '/' + request.resource.resource
- name: isJSON
  expression: {{ include "reflector.hasSyntax" (dict "root" . "syntax" "certManagerJSON") | toJson }}
- name: isExternalSecret
  expression: {{ include "reflector.hasSyntax" (dict "root" . "syntax" "externalSecrets") | toJson }}
# Each side's object.
- name: objects
  expression: "[dyn(oldObject), dyn(object)].map(o, o == null ? dyn({}) : o)"
# Each side's map of annotations. An ExternalSecret with no template passes on its own.
- name: maps
  expression: |-
    variables.objects.map(o, (
      variables.isExternalSecret && !o.?spec.?target.?template.hasValue() ? o.?metadata.?annotations :
      {{- range include "reflector.sourceKinds" . | fromYamlArray }}
      variables.resource == {{ print .group "/" .resource | toJson }} ? {{ include "reflector.at" .annotations }} :
      {{- end }}
      optional.none()
    ).orValue({})).map(m, dyn(m) == null ? dyn({}) : dyn(m))
# Each side's JSON for cert-manager, unless that cannot hold an annotation of Reflector's, even by escaping a letter.
- name: json
  expression: |-
    variables.maps
      .map(m, variables.isJSON ? string(m[?'cert-manager.io/secret-template'].orValue('')) : '')
      .map(text, text.contains('emberstack') || text.matches(r'\\u00[67]') ? text : '')
# Each side's annotations, as lists of a key and a value.
- name: allPairs
  expression: |-
    !variables.isJSON ? variables.maps.map(m, m.map(key, m[key] != null && (key.contains('mberstack') || key.startsWith('reflector.')), [string(key), string(m[key])])) :
    variables.json.map(text,
      text.findAll(r'{{ include "reflector.jsonSection" . }}')
        .map(section, section.matches('^"(?i:annotations)'), section.substring(section.indexOf('{')))
        .join('')
        .findAll(r'{{ include "reflector.jsonPair" . }}')
        .map(pair, pair.split('"'))
        .map(parts, [parts[1], parts[3]]))
# Each side's annotations that are meant for Reflector, misspelt ones too, without the prefix and trimmed.
- name: pairs
  expression: |-
    variables.allPairs.map(pairs, pairs.map(p,
      p[0].matches(r'^(?:reflector\.v1\.k8s|[^/]*emberstack\.|[^/]*mberstack\.com(?:/|$))'),
      [p[0].startsWith('{{ $prefix }}') ? p[0].substring({{ len $prefix }}) : '?' + p[0], p[1].trim()]))
# Each side's value of each annotation, which is blank for an absent one.
- name: values
  expression: |-
    variables.pairs.map(pairs, {
      {{- range concat $lists $others }}
      '{{ . }}': pairs.map(p, p[0] == '{{ . }}', string(p[1])).join(''),
      {{- end }}
    })
- name: before
  expression: variables.values[0]
- name: after
  expression: variables.values[1]
# Each side's annotations whose value the operator has yet to work out, from a template or from JSON's escapes.
- name: computed
  expression: |-
    variables.pairs.map(pairs, pairs.map(p,
      variables.isJSON && p[1].contains('\\') || variables.isExternalSecret && p[1].contains('{' + '{'),
      p[0]))
# Each side's annotations that are true, or may turn out to be.
- name: enabled
  expression: "[0, 1].map(side, variables.pairs[side].map(p, p[1].lowerAscii() == 'true', p[0]) + variables.computed[side])"
# Each side's entries of each list, in the order of the names below. A list that the controller may refuse is one odd entry.
- name: splitLists
  expression: |-
    variables.values.map(values, {{ toJson $lists }}
      .map(name, values[name])
      .map(text, size(text) <= 4096 && !text.matches(r'^[,;\s]+$') && text.matches(r'^(?:[,;\s]|{{ $entry }})*$') ? text.findAll(r'{{ $entry }}') : [text]))
# Each side's entries of each list, by name.
- name: entries
  expression: |-
    variables.splitLists.map(lists, {
      {{- range $index, $name := $lists }}
      '{{ $name }}': lists[{{ $index }}],
      {{- end }}
    })
# Each side's two sets of namespaces: the allowed ones, and those to push to.
- name: scopes
  expression: |-
    [0, 1].map(side, ['reflection-allowed-namespaces', 'reflection-auto-namespaces'].map(list, {
      'entries': dyn(variables.entries[side][list]),
      'selector': dyn(variables.values[side][list + '-selector']),
      'unset': dyn(variables.values[side][list] + variables.values[side][list + '-selector'] == ''),
      'everything': dyn(variables.values[side][list] + variables.values[side][list + '-selector'] == '' || sets.intersects(variables.entries[side][list], ['.*', '.+'])),
    }))
{{- end -}}
