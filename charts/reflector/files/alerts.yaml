# A scraper may set namespace, cluster and name itself. With honor_labels, the controller's own labels win.
# Without, they are renamed to exported_namespace and so on, and label_replace takes them back.
# The scraper's job, namespace and cluster tell one controller from another, so each alert groups by them.
groups:
  - name: reflector
    rules:
      - alert: ReflectorWatcherStale
        expr: |
          reflector_watcher_healthy{job="reflector"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Reflector does not see changes to {{ $labels.resource }}.
          runbook_url: docs/operations.md#watcher-stale
      - alert: ReflectorNoLeader
        expr: |
          max by (job, namespace, cluster) (reflector_leader{job="reflector"}) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica of Reflector is writing.
          runbook_url: docs/operations.md#no-leader
      - alert: ReflectorAbsent
        # For an hour, this names each controller that has gone. After that, it fires only if none is left.
        expr: |
          max by (job, namespace, cluster) (max_over_time(reflector_build_info{job="reflector"}[1h]))
            unless max by (job, namespace, cluster) (reflector_build_info{job="reflector"})
          or on () absent(reflector_build_info{job="reflector"})
        for: 5m
        # No series may be left to give the namespace, by which an AlertmanagerConfig routes.
        labels: {severity: critical, namespace: '{{ or $labels.namespace "reflector" }}'}
        annotations:
          summary: Reflector is not running, or cannot be scraped.
          runbook_url: docs/operations.md#controller-absent
      - alert: ReflectorMirrorsOutOfSync
        # Over a window, as the gauge has gaps while leadership moves.
        expr: |
          sum by (job, namespace, cluster, kind) (
            max_over_time(reflector_mirrors{job="reflector", state!~"synced|kept|waiting"}[2m])
          ) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Some {{ $labels.kind }} mirrors are missing or out of date.
          runbook_url: docs/operations.md#mirrors-out-of-sync
      - alert: ReflectorClusterUnhealthy
        # cluster is the other cluster, and hub_cluster is the scraper's. The three parts are for a scraper that
        # renames the controller's label, one that honors it, and one that sets no cluster.
        expr: |
          max by (job, namespace, hub_cluster, cluster) (
            label_replace(label_replace(
              reflector_cluster_healthy{job="reflector", exported_cluster!=""},
              "hub_cluster", "$1", "cluster", "(.+)"), "cluster", "$1", "exported_cluster", "(.+)")
            or
              reflector_cluster_healthy{job="reflector", exported_cluster=""}
              * on (job, namespace, instance, pod) group_left (hub_cluster)
              topk by (job, namespace, instance, pod) (1, label_replace(
                reflector_build_info{job="reflector", cluster!=""}, "hub_cluster", "$1", "cluster", "(.+)"))
            or on (job, namespace, instance, pod)
              reflector_cluster_healthy{job="reflector"}
          ) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Reflector cannot keep the mirrors in the cluster {{ $labels.cluster }} in step.
          runbook_url: docs/operations.md#cluster-unhealthy
      - alert: ReflectorRemoteMirrorsOutOfSync
        # With the same three parts.
        expr: |
          sum by (job, namespace, hub_cluster, cluster) (
            label_replace(label_replace(
              max_over_time(
                reflector_remote_mirrors{job="reflector", state!~"synced|kept|waiting", exported_cluster!=""}[2m]),
              "hub_cluster", "$1", "cluster", "(.+)"), "cluster", "$1", "exported_cluster", "(.+)")
            or
              max_over_time(
                reflector_remote_mirrors{job="reflector", state!~"synced|kept|waiting", exported_cluster=""}[2m])
              * on (job, namespace, instance, pod) group_left (hub_cluster)
              topk by (job, namespace, instance, pod) (1, label_replace(
                max_over_time(reflector_build_info{job="reflector", cluster!=""}[2m]),
                "hub_cluster", "$1", "cluster", "(.+)"))
            or on (job, namespace, instance, pod)
              max_over_time(
                reflector_remote_mirrors{job="reflector", state!~"synced|kept|waiting"}[2m])
          ) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Some mirrors in the cluster {{ $labels.cluster }} are missing or out of date.
          runbook_url: docs/operations.md#mirrors-out-of-sync
      - alert: ReflectorDeletionsHeld
        # Soon, so that someone can undo the change before the hold ends.
        expr: |
          max by (job, namespace, cluster, kind) (reflector_held_deletions{job="reflector"}) > 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: Some {{ $labels.kind }} mirrors will be deleted unless a change is undone.
          runbook_url: docs/operations.md#deletions-held
      - alert: ReflectorBrokenValueHeld
        expr: |
          max by (job, namespace, cluster, kind) (max_over_time(reflector_held_updates{job="reflector"}[2m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A source has a broken value, so some {{ $labels.kind }} mirrors keep their last good one.
          runbook_url: docs/operations.md#broken-value-held
      - alert: ReflectorSourcePaused
        # hub_namespace only keeps two controllers' series distinct, which label_replace demands.
        expr: |
          max by (job, cluster, kind, namespace, name) (
            label_replace(label_replace(label_replace(
              max_over_time(reflector_source_paused{job="reflector"}[2m]),
              "hub_namespace", "$1", "namespace", "(.+)"),
              "namespace", "$1", "exported_namespace", "(.+)"),
              "name", "$1", "exported_name", "(.+)")
          ) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: >-
            The {{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} has been paused for an hour,
            so its mirrors get no new value.
          runbook_url: docs/operations.md#source-paused
      - alert: ReflectorResyncRepaired
        expr: |
          sum by (job, namespace, cluster, resource) (
            increase(reflector_resync_repairs_total{job="reflector"}[30m])
          ) > 0
        labels: {severity: warning}
        annotations:
          summary: The watch of {{ $labels.resource }} missed changes, which a resync repaired.
          runbook_url: docs/operations.md#resync-had-to-repair
      - alert: ReflectorCertificateExpiring
        expr: |
          min by (job, cluster, namespace, name) (
            label_replace(label_replace(label_replace(
              min_over_time(reflector_certificate_expiration_timestamp_seconds{job="reflector"}[2m]),
              "hub_namespace", "$1", "namespace", "(.+)"),
              "namespace", "$1", "exported_namespace", "(.+)"),
              "name", "$1", "exported_name", "(.+)")
          ) - time() < 7 * 86400
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            The certificate in {{ $labels.namespace }}/{{ $labels.name }}, or in one of its mirrors,
            expires within a week.
          runbook_url: docs/operations.md#certificate-expiring
