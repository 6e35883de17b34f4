# About Cutwatch itself. RELEASE becomes the labels of this release's series.
groups:
  - name: cutwatch
    rules:
      - alert: CutwatchDown
        expr: absent(up{RELEASE} == 1)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No gateway answers, so no machine is watched.
      - alert: CutwatchServiceHasNoReplica
        expr: min by (service) (cutwatch_replicas{RELEASE}) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A gateway reaches no replica of {{ $labels.service }}. Check its pods.
      - alert: CutwatchCannotJudge
        expr: >-
          sum by (profile) (rate(cutwatch_window_duration_seconds_count{RELEASE, mode="live", status="CANNOT_JUDGE"}[5m]))
          / sum by (profile) (rate(cutwatch_window_duration_seconds_count{RELEASE, mode="live"}[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over a tenth of the decisions for {{ $labels.profile }} are CANNOT_JUDGE. Read their reasons.
      - alert: CutwatchSlow
        expr: >-
          histogram_quantile(0.99, sum by (le) (rate(cutwatch_window_duration_seconds_bucket{RELEASE, mode="live"}[5m]))) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The p99 of live decisions is over 100 ms. Scale the service with the longest queue.
      - alert: CutwatchConfigurationRefused
        expr: max(cutwatch_config_refused{RELEASE}) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The newest configuration or bundle is refused, and no gateway can start with it. Run helm test.
      - alert: CutwatchStoreAway
        expr: max(cutwatch_store_away{RELEASE}) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Events wait on a gateway's disk. Mend the store before you replace that pod.
      - alert: CutwatchEventsDropped
        expr: sum(increase(cutwatch_store_dropped_total{RELEASE}[10m])) > 0
        labels: {severity: critical}
        annotations:
          summary: A gateway's buffer is full, and history is being lost.
      - alert: CutwatchWebhookFails
        expr: max(cutwatch_webhook_failing{RELEASE}) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Unacknowledged alarms reach no one. Read the gateway's log.
      - alert: CutwatchCredentialExpires
        expr: min by (holder) (cutwatch_credential_expiry_seconds{RELEASE}) - time() < 21 * 86400
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The credentials of {{ $labels.holder }} expire within three weeks. Renew them.
