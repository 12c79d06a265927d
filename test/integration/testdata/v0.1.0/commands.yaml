# Each command and each of its flags, with the exit status and the JSON that 0.1.0 gave. "*" stands for prose, which may change.
- run: status -o json
  status: 1
  json:
    inSync: false
    sources:
    - kind: Secret
      namespace: vault
      name: missing
      missing: true
      synced: 0
      wanted: 1
      outOfSync:
      - {namespace: app, name: stub, state: blocked}
    - kind: Secret
      namespace: vault
      name: orphan
      missing: true
      synced: 0
      wanted: 0
      outOfSync:
      - {namespace: app, name: orphan, state: unwanted}
    - kind: Secret
      namespace: vault
      name: site
      synced: 0
      wanted: 2
      expires: '2100-01-01T00:00:00Z'
      outOfSync:
      - {namespace: app, name: site, state: other content, expires: '2099-01-01T00:00:00Z'}
      - {namespace: ops, name: site, state: missing}
    - kind: Secret
      namespace: vault
      name: typo
      synced: 0
      wanted: 0
      outOfSync: []
    - kind: ConfigMap
      namespace: vault
      name: settings
      synced: 1
      wanted: 1
      outOfSync: []
    problems:
    - {kind: Secret, namespace: app, name: stub, reason: SourceUnavailable, message: '*'}
    - {kind: Secret, namespace: vault, name: typo, reason: InvalidAnnotation, message: '*'}
- {run: status --all --namespace ops --all-namespaces --output text, status: 1}
- run: status -n default -o json
  status: 0
  json:
    inSync: true
    sources: []
    problems: []
- {run: status -n default -A, status: 1}
- run: status --kubeconfig=$KUBECONFIG --context=reflector-test --kinds=configmaps --delete-grace=1m
    --excluded-namespaces=ops --source-namespaces=vault --target-namespaces=app --watch-namespaces=vault,app
  status: 0
- {run: status --context=missing, status: 2}
- run: plan -o json
  status: 1
  json:
    changes:
    - action: delete
      kind: Secret
      namespace: app
      name: orphan
      source: {kind: Secret, namespace: vault, name: orphan}
      why: '*'
    - action: update
      kind: Secret
      namespace: app
      name: site
      source: {kind: Secret, namespace: vault, name: site}
      why: '*'
    - action: create
      kind: Secret
      namespace: ops
      name: site
      source: {kind: Secret, namespace: vault, name: site}
      why: '*'
- run: plan --namespace default --output json
  status: 0
  json:
    changes: []
- {run: plan -n default -A --all-namespaces, status: 1}
- run: plan --kubeconfig=$KUBECONFIG --context=reflector-test --kinds=configmaps --delete-grace=1m
    --excluded-namespaces=ops --source-namespaces=vault --target-namespaces=app --watch-namespaces=vault,app
  status: 0
- {run: plan --context=missing, status: 2}
- run: explain secret site -n vault -o json
  status: 0
  json:
    kind: Secret
    namespace: vault
    name: site
    role: source
    findings:
    - places: [app]
      state: other content
      rule: reflection-auto-enabled
      why: '*'
      fix: '*'
    - places: [ops]
      state: missing
      rule: reflection-auto-enabled
      why: '*'
      fix: '*'
    - places: [default, kube-node-lease, kube-public, kube-system]
      state: not mirrored
      rule: reflection-auto-namespaces
      why: '*'
      fix: '*'
    problems: []
    notes: ['*']
- run: explain secret/site --namespace vault --to ops --output json
  status: 0
  json:
    kind: Secret
    namespace: vault
    name: site
    role: source
    findings:
    - places: [ops]
      state: missing
      rule: reflection-auto-enabled
      why: '*'
      fix: '*'
    problems: []
    notes: ['*']
- run: explain secret stub -n app -o json
  status: 0
  json:
    kind: Secret
    namespace: app
    name: stub
    role: direct mirror
    source: {kind: Secret, namespace: vault, name: missing}
    findings:
    - places: [app]
      state: blocked
      rule: reflects
      why: '*'
      fix: '*'
    problems: []
    notes: []
- run: explain cm/settings -n app -o json
  status: 0
  json:
    kind: ConfigMap
    namespace: app
    name: settings
    role: automatic mirror
    source: {kind: ConfigMap, namespace: vault, name: settings}
    findings:
    - places: [app]
      state: in sync
      rule: reflection-auto-enabled
      why: '*'
    problems: []
    notes: []
- run: explain configmap settings -n vault --kubeconfig=$KUBECONFIG --context=reflector-test --kinds=configmaps --delete-grace=1m
    --excluded-namespaces=ops --source-namespaces=vault --target-namespaces=app --watch-namespaces=vault,app
  status: 0
- run: explain secret typo -n vault --to app -o json
  status: 0
  json:
    kind: Secret
    namespace: vault
    name: typo
    role: source
    findings:
    - places: [app]
      state: not mirrored
      rule: reflection-auto-enabled
      why: '*'
      fix: '*'
    problems:
    - {kind: Secret, namespace: vault, name: typo, reason: InvalidAnnotation, message: '*'}
    notes: []
- {run: explain secret absent -n vault, status: 2}
- {run: explain secret missing -n vault, status: 2}
- run: version --kubeconfig=$KUBECONFIG --context=reflector-test --kinds=configmaps --delete-grace=1m
    --excluded-namespaces=ops --source-namespaces=vault --target-namespaces=app --watch-namespaces=vault,app
  status: 0
- {run: --version, status: 0}
- {run: -v, status: 0}
- {run: --help, status: 0}
- {run: -h, status: 0}
- {run: help status, status: 0}
- {run: completion bash, status: 0}
- {run: completion fish, status: 0}
- {run: completion powershell, status: 0}
- {run: completion zsh, status: 0}
- {run: nonsense, status: 2}
- {run: plan, env: [REFLECTOR_KINDS=configmaps], status: 0}
