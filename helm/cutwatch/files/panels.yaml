# The dashboard's panels, three to a row, with their queries by legend.
- title: Live decisions, by status
  unit: ops
  queries:
    "{{status}}": sum by (status) (rate(cutwatch_window_duration_seconds_count{RELEASE, mode="live"}[$__rate_interval]))
- title: Live latency in the gateway
  unit: s
  queries:
    median: histogram_quantile(0.5, sum by (le) (rate(cutwatch_window_duration_seconds_bucket{RELEASE, mode="live"}[$__rate_interval])))
    p99: histogram_quantile(0.99, sum by (le) (rate(cutwatch_window_duration_seconds_bucket{RELEASE, mode="live"}[$__rate_interval])))
- title: Streams, by gateway
  unit: none
  queries:
    "{{instance}}": cutwatch_streams{RELEASE}
- title: Wait for a replica, p99
  unit: s
  queries:
    "{{service}}": histogram_quantile(0.99, sum by (le, service) (rate(cutwatch_stage_queue_seconds_bucket{RELEASE, mode="live"}[$__rate_interval])))
- title: Busy time of a replica
  unit: percentunit
  queries:
    "{{service}}": sum by (service) (rate(cutwatch_stage_compute_seconds_sum{RELEASE}[$__rate_interval])) / max by (service) (cutwatch_replicas{RELEASE})
- title: Replicas that take work
  unit: none
  queries:
    "{{service}}": min by (service) (cutwatch_replicas{RELEASE})
- title: Disagreement of shadow bundles
  unit: percentunit
  queries:
    "{{profile}} {{kind}} {{version}}": >-
      sum by (profile, kind, version) (rate(cutwatch_shadow_comparisons_total{RELEASE, outcome="disagreed"}[10m]))
      / sum by (profile, kind, version) (rate(cutwatch_shadow_comparisons_total{RELEASE, outcome=~"agreed|disagreed"}[10m]))
- title: Refusals
  unit: none
  queries:
    "calls a minute: {{code}}": 60 * sum by (code) (rate(cutwatch_refusals_total{RELEASE}[$__rate_interval]))
    configuration: max(cutwatch_config_refused{RELEASE})
- title: Time until credentials expire
  unit: s
  queries:
    "{{holder}}": min by (holder) (cutwatch_credential_expiry_seconds{RELEASE}) - time()
