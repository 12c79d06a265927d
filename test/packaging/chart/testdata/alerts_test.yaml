rule_files: [alerts.yaml]
evaluation_interval: 1m
tests:
  - name: all is well, but for brief trouble
    interval: 1m
    input_series:
      - {series: 'reflector_build_info{job="reflector", namespace="system"}', values: 1+0x60}
      - {series: 'reflector_watcher_healthy{job="reflector", namespace="system", resource="secrets"}', values: 1+0x16 0+0x3 1+0x40}
      - {series: 'reflector_watcher_healthy{job="another", resource="secrets"}', values: 0+0x60}
      - {series: 'reflector_leader{job="reflector", namespace="system", pod="a"}', values: 1+0x17 0+0x42}
      - {series: 'reflector_leader{job="reflector", namespace="system", pod="b"}', values: 0+0x20 1+0x39}
      - {series: 'reflector_mirrors{job="reflector", namespace="system", kind="secret", state="synced"}', values: 9+0x60}
      - {series: 'reflector_mirrors{job="reflector", namespace="system", kind="secret", state="pending"}', values: 0+0x12 9+0x8 0+0x40}
      - {series: 'reflector_mirrors{job="reflector", namespace="system", kind="secret", state="kept"}', values: 9+0x60}
      - {series: 'reflector_mirrors{job="reflector", namespace="system", kind="secret", state="waiting"}', values: 9+0x60}
      - {series: 'reflector_remote_mirrors{job="reflector", namespace="system", cluster="edge", state="waiting"}', values: 9+0x60}
      - {series: 'reflector_source_paused{job="reflector", kind="secret", namespace="vault", name="db"}', values: 1+0x45 stale}
      - {series: 'reflector_held_deletions{job="reflector", namespace="system", kind="secret"}', values: 0+0x19 3 0+0x39}
      - {series: 'reflector_resync_repairs_total{job="reflector", namespace="system", resource="secrets"}', values: 4+0x60}
      - {series: 'reflector_certificate_expiration_timestamp_seconds{job="reflector", namespace="vault", name="site"}', values: 700000+0x60}
      - {series: 'reflector_cluster_healthy{job="reflector", namespace="system", cluster="edge"}', values: 1+0x16 0+0x3 1+0x40}
      - {series: 'reflector_remote_mirrors{job="reflector", namespace="system", cluster="edge", state="synced"}', values: 9+0x60}
    alert_rule_test:
      - {eval_time: 20m, alertname: ReflectorClusterUnhealthy}
      - {eval_time: 20m, alertname: ReflectorRemoteMirrorsOutOfSync}
      - {eval_time: 20m, alertname: ReflectorWatcherStale}
      - {eval_time: 20m, alertname: ReflectorNoLeader}
      - {eval_time: 40m, alertname: ReflectorNoLeader}
      - {eval_time: 20m, alertname: ReflectorAbsent}
      - {eval_time: 20m, alertname: ReflectorMirrorsOutOfSync}
      - {eval_time: 20m, alertname: ReflectorDeletionsHeld}
      - {eval_time: 20m, alertname: ReflectorBrokenValueHeld}
      - {eval_time: 20m, alertname: ReflectorResyncRepaired}
      - {eval_time: 20m, alertname: ReflectorCertificateExpiring}
      - {eval_time: 45m, alertname: ReflectorSourcePaused}
      - {eval_time: 65m, alertname: ReflectorSourcePaused}

  - name: lasting trouble
    interval: 1m
    input_series:
      - {series: 'reflector_build_info{job="reflector", namespace="system"}', values: 1+0x5 stale}
      - {series: 'reflector_watcher_healthy{job="reflector", namespace="system", resource="secrets"}', values: 1+0x9 0+0x50}
      - {series: 'reflector_leader{job="reflector", namespace="system", pod="a"}', values: 1+0x9 0+0x50}
      - {series: 'reflector_mirrors{job="reflector", namespace="system", kind="secret", state="pending"}', values: 1+0x9 0+0x50}
      - {series: 'reflector_mirrors{job="reflector", namespace="system", kind="secret", state="failed"}', values: 0+0x9 stale 1+0x49}
      - {series: 'reflector_held_deletions{job="reflector", namespace="system", kind="secret"}', values: 0+0x18 40+0x40}
      - {series: 'reflector_held_updates{job="reflector", namespace="system", kind="configmap"}', values: 0+0x9 3+0x50}
      - {series: 'reflector_resync_repairs_total{job="reflector", namespace="system", resource="secrets"}', values: 0+0x9 1+0x50}
      - {series: 'reflector_certificate_expiration_timestamp_seconds{job="reflector", namespace="vault", name="site"}', values: 600000+0x60}
      - {series: 'reflector_cluster_healthy{job="reflector", namespace="system", cluster="edge"}', values: 1+0x9 0+0x50}
      - {series: 'reflector_remote_mirrors{job="reflector", namespace="system", cluster="edge", state="blocked"}', values: 1+0x60}
    alert_rule_test:
      - eval_time: 20m
        alertname: ReflectorClusterUnhealthy
        exp_alerts:
          - exp_labels: {job: reflector, namespace: system, cluster: edge, severity: critical}
            exp_annotations: {summary: Reflector cannot keep the mirrors in the cluster edge in step., runbook_url: "docs/operations.md#cluster-unhealthy"}
      - eval_time: 20m
        alertname: ReflectorRemoteMirrorsOutOfSync
        exp_alerts:
          - exp_labels: {job: reflector, namespace: system, cluster: edge, severity: warning}
            exp_annotations: {summary: Some mirrors in the cluster edge are missing or out of date., runbook_url: "docs/operations.md#mirrors-out-of-sync"}
      - eval_time: 20m
        alertname: ReflectorWatcherStale
        exp_alerts:
          - exp_labels: {job: reflector, namespace: system, resource: secrets, severity: critical}
            exp_annotations: {summary: Reflector does not see changes to secrets., runbook_url: "docs/operations.md#watcher-stale"}
      - eval_time: 20m
        alertname: ReflectorNoLeader
        exp_alerts:
          - exp_labels: {job: reflector, namespace: system, severity: critical}
            exp_annotations: {summary: No replica of Reflector is writing., runbook_url: "docs/operations.md#no-leader"}
      - eval_time: 20m
        alertname: ReflectorAbsent
        exp_alerts:
          - exp_labels: {job: reflector, namespace: system, severity: critical}
            exp_annotations: {summary: "Reflector is not running, or cannot be scraped.", runbook_url: "docs/operations.md#controller-absent"}
      - eval_time: 20m
        alertname: ReflectorMirrorsOutOfSync
        exp_alerts:
          - exp_labels: {job: reflector, namespace: system, kind: secret, severity: warning}
            exp_annotations: {summary: Some secret mirrors are missing or out of date., runbook_url: "docs/operations.md#mirrors-out-of-sync"}
      - eval_time: 20m
        alertname: ReflectorDeletionsHeld
        exp_alerts:
          - exp_labels: {job: reflector, namespace: system, kind: secret, severity: critical}
            exp_annotations: {summary: Some secret mirrors will be deleted unless a change is undone., runbook_url: "docs/operations.md#deletions-held"}
      - eval_time: 20m
        alertname: ReflectorBrokenValueHeld
        exp_alerts:
          - exp_labels: {job: reflector, namespace: system, kind: configmap, severity: warning}
            exp_annotations: {summary: "A source has a broken value, so some configmap mirrors keep their last good one.", runbook_url: "docs/operations.md#broken-value-held"}
      - eval_time: 20m
        alertname: ReflectorResyncRepaired
        exp_alerts:
          - exp_labels: {job: reflector, namespace: system, resource: secrets, severity: warning}
            exp_annotations: {summary: "The watch of secrets missed changes, which a resync repaired.", runbook_url: "docs/operations.md#resync-had-to-repair"}
      - {eval_time: 50m, alertname: ReflectorResyncRepaired}
      - eval_time: 20m
        alertname: ReflectorCertificateExpiring
        exp_alerts:
          - exp_labels: {job: reflector, namespace: vault, name: site, severity: warning}
            exp_annotations:
              summary: The certificate in vault/site, or in one of its mirrors, expires within a week.
              runbook_url: docs/operations.md#certificate-expiring

  - name: a forgotten pause, across a change of leader
    interval: 1m
    input_series:
      - {series: 'reflector_source_paused{job="reflector", kind="secret", namespace="vault", name="db", pod="a"}', values: 1+0x30 stale}
      - {series: 'reflector_source_paused{job="reflector", kind="secret", namespace="vault", name="db", pod="b"}', values: _x32 1+0x40}
    alert_rule_test:
      - eval_time: 65m
        alertname: ReflectorSourcePaused
        exp_alerts:
          - exp_labels: {job: reflector, kind: secret, namespace: vault, name: db, severity: warning}
            exp_annotations:
              summary: The secret vault/db has been paused for an hour, so its mirrors get no new value.
              runbook_url: docs/operations.md#source-paused
