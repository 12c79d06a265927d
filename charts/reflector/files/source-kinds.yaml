# The kinds through which a user asks an operator to annotate a Secret. The admission policies check them like a Secret.
#
#   group, resource   as a Role names the kind
#   annotations       the path of the map that the operator puts on the Secret
#   secretName        the path of the Secret's name, unless that is the object's own
#   secretNames       instead of secretName, CEL for the list of names in the object o
#   operators         parts of the names that the operator's ServiceAccount usually has
#   syntax            certManagerJSON or externalSecrets, where the annotations are no plain map
- group: cert-manager.io
  resource: certificates
  annotations: spec.secretTemplate.annotations
  secretName: spec.secretName
  operators: [cert-manager]
- group: networking.k8s.io
  resource: ingresses
  annotations: metadata.annotations
  secretNames: o.?spec.?tls.orValue([]).map(tls, has(tls.secretName), tls.secretName)
  syntax: certManagerJSON
- group: gateway.networking.k8s.io
  resource: gateways
  annotations: metadata.annotations
  secretNames: >-
    o.?spec.?listeners.orValue([]).map(listener, listener.?tls.?certificateRefs.orValue([]).map(ref, string(ref.name)).join(','))
    .join(',').split(',').filter(name, name != '')
  syntax: certManagerJSON
- group: external-secrets.io
  resource: externalsecrets
  annotations: spec.target.template.metadata.annotations
  secretName: spec.target.name
  operators: [external-secrets]
  syntax: externalSecrets
- group: bitnami.com
  resource: sealedsecrets
  annotations: spec.template.metadata.annotations
  operators: [sealed-secrets]
- group: postgresql.cnpg.io
  resource: clusters
  annotations: spec.inheritedMetadata.annotations
  operators: [cnpg, cloudnative-pg]
- group: kafka.strimzi.io
  resource: kafkausers
  annotations: spec.template.secret.metadata.annotations
  operators: [entity-operator]
