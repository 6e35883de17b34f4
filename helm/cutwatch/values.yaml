# docs/deploy.md explains these, and production.yaml is an example.

image:
  # Images are REGISTRY/cutwatch-TARGET:TAG. The chart pulls nothing else.
  registry: localhost
  tag: ""  # the chart's appVersion if empty
  pullPolicy: IfNotPresent
  pullSecrets: []  # names

# These seven are the gateway's configuration file. It takes a change while it runs.
# Quote a channel named "y" or "n", which Helm otherwise reads as a boolean.
profiles: {}
machines: {}
clients: {}
users: {}  # the page is deployed once there is one
history: {}
webhook: {}
demo: true  # also serve the simulated sim-lathe-* and reference-*, which the load test uses

# Where the profiles' bundles are. Give one of the two. Only the gateway mounts it.
bundles:
  volume: {}  # any volume source, such as {persistentVolumeClaim: {claimName: bundles}}
  image: ""   # one that has `cp`
  imagePath: /bundles

# The history is SQLite on the gateway's volume, unless there is a PostgreSQL database.
store:
  postgres:
    existingSecret: ""  # with a postgresql:// URL. Several gateways need it
    key: uri
  # The gateway's volume: any volume source. If empty, SQLite gets the claim below. With PostgreSQL,
  # or with no `machines` but the demo's, it is a folder that ends with the pod.
  volume: {}
  claim:
    size: 10Gi
    storageClassName: null  # the cluster's default
  backup:
    volume: {}  # any volume source. With one, there are CronJobs to back up and to restore
    schedule: "43 2 * * *"
    keep: 14
    restoreFrom: ""  # a file on that volume. The newest if empty
    resources: {requests: {cpu: 50m, memory: 256Mi}}

page:
  replicas: 1
  resources: {requests: {cpu: 25m, memory: 192Mi}}
  service:
    type: ClusterIP
    port: 443
    nodePort: null
    annotations: {}

# Each is one pod, with credentials for the machines that its config names.
adapters: {}
#  cell-a:
#    config: {connections: ...}  # as in docs/adapters.md, without `gateway` and `tls`
#    secret: ""       # a Secret with keys and passwords, at /secret
#    volume: {}       # any volume source, at /data
#    serviceType: ClusterIP  # for its servers that listen beyond loopback
#    clientsFrom: []  # NetworkPolicy peers that may reach those
#    It also takes image, resources, nodeSelector, tolerations, affinity, podAnnotations and podLabels.

tls:
  # chart: a Job makes an authority and certificates, and a CronJob renews them.
  # certManager: a Certificate for each holder. existing: Secrets that you keep.
  source: chart
  hosts: []  # the names and addresses of the gateway and the page, from outside the cluster
  days: 180
  renewalSchedule: "17 3 * * *"
  issuerRef: {}  # for certManager, such as {name: plant-ca, kind: ClusterIssuer}
  secrets: {}    # Secret names by holder, where they are not RELEASE-HOLDER-tls

tokens:
  enabled: true
  # A Secret with `token.key`. Unless tls.source is `chart`, there are no tokens without it.
  existingSecret: ""

# The gateway's Service.
service:
  type: ClusterIP
  port: 50443       # for clients with a certificate
  tokenPort: 50444  # for clients with a token
  nodePort: null
  tokenNodePort: null
  annotations: {}

# How gateways find replicas: endpointSlices, or dns, which is slower and needs no API access.
discovery: endpointSlices
clusterDomain: cluster.local
drainSeconds: 25  # the longest that a stopping pod hands over its work

# For every service, unless it sets its own below. Jobs and the page are placed by it too.
defaults:
  enabled: true
  replicas: null  # left to `kubectl scale` or the autoscaler, starting at 1
  image: ""       # in full, such as one with a digest
  resources: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  topologySpreadConstraints: []  # if empty, replicas prefer different nodes
  priorityClassName: ""
  podAnnotations: {}
  podLabels: {}
  env: {}  # a value, or {valueFrom: ...}, by name
  runtime: compiled  # for the two networks: compiled, onnx or torchserve
  threads: 1         # for onnx
  disruptionBudget:
    enabled: true
    maxUnavailable: 1
  autoscaling:
    enabled: false
    minReplicas: 1
    maxReplicas: 4
    targetCpu: 750m  # for each pod. A replica uses one core at most
    metrics: []      # in place of targetCpu
    behavior: {}

services:
  gateway:
    resources: {requests: {cpu: 200m, memory: 256Mi}}
  signal-ingest:
    resources: {requests: {cpu: 50m, memory: 96Mi}}
  segmentation:
    resources: {requests: {cpu: 50m, memory: 96Mi}}
  cnn-quality:
    resources: {requests: {cpu: 150m, memory: 320Mi}}
  roughlstm-anomaly:
    resources: {requests: {cpu: 200m, memory: 256Mi}}
  feature-extraction:
    resources: {requests: {cpu: 50m, memory: 256Mi}}
  tool-wear-classifier:
    resources: {requests: {cpu: 25m, memory: 96Mi}}

# The sidecar of a service whose runtime is torchserve.
torchserve:
  image: ""
  resources: {requests: {cpu: 100m, memory: 512Mi}}

# On OpenShift, set the three ids to null.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}

networkPolicy:
  enabled: true
  clientsFrom: []  # NetworkPolicy peers. If empty, anyone may try their credentials
  pageFrom: []     # likewise, for browsers
  metricsFrom: [{namespaceSelector: {}}]
  apiPorts: [443, 6443]
  storePorts: [5432]
  # Beyond its own services, DNS, the API and the store: an OpenTelemetry collector, and a webhook.
  gatewayEgress: [{ports: [{port: 4317}, {port: 4318}, {port: 443}]}]

# The first two need the Prometheus operator. The third is a ConfigMap for Grafana's sidecar.
serviceMonitor:
  enabled: false
  labels: {}
  interval: 15s
alertRules:
  enabled: false
  labels: {}
dashboard:
  enabled: false
  labels: {grafana_dashboard: "1"}

# A Job that runs once, and again whenever its settings or image change.
loadtest:
  enabled: false
  run: 1  # change it to run the same test again
  machines: 10
  seconds: 20
  goalMs: 50
  extraArgs: []
  image: ""
  resources: {requests: {cpu: 200m, memory: 256Mi}}

# For `helm test` and the certificate Job.
jobs:
  waitSeconds: 150  # until `helm test` fails. A changed ConfigMap may take 90 s to reach a pod
  resources: {requests: {cpu: 25m, memory: 128Mi}}
