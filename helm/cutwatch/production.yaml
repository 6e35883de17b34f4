# An example for about 100 machines, which outlasts the loss of a node.
image:
  registry: registry.plant.example/cutwatch
  pullSecrets: [plant-registry]

bundles:
  volume: {persistentVolumeClaim: {claimName: cutwatch-bundles}}  # ReadOnlyMany or ReadWriteMany
profiles:
  mill:
    bundles: {anomaly: mill-anomaly-2}
    shadow: {anomaly: mill-anomaly-3}
machines:
  mill-*: mill
clients:
  cell-a: {write: [mill-a*]}
  cell-b: {write: [mill-b*]}
  scada: {read: [mill-*]}
users:
  # Make your own with `cutwatch password`. This one matches none.
  shift-lead: {role: engineer, password_hash: "$argon2id$v=19$m=65536,t=3,p=4$replace$replace"}
webhook: {url: "https://paging.plant.example/cutwatch"}

adapters:
  cell-c:
    config:
      connections:
        broker:
          protocol: mqtt
          address: broker.plant.example:8883
          user: cutwatch
          password_file: /secret/password
          machines:
            mill-c1:
              blocks: [{channels: [x, "y", z], at: plant/mill-c1/vibration}]
              outputs: cutwatch/mill-c1
        plc:
          protocol: modbus-server
          listen: 0.0.0.0:5020
          machines:
            mill-c1: {outputs: 0, commands: {acknowledge: 100}}
    secret: cell-c-broker
    serviceType: LoadBalancer
    clientsFrom: [{ipBlock: {cidr: 10.20.3.0/24}}]

store:
  postgres: {existingSecret: cutwatch-database}
  backup:
    volume: {persistentVolumeClaim: {claimName: cutwatch-backups}}

tls:
  hosts: [cutwatch.plant.example, floor.plant.example]
service:
  type: LoadBalancer
page:
  replicas: 2
  service: {type: LoadBalancer}

defaults:
  replicas: 2
  resources: {limits: {memory: 512Mi}}
services:
  gateway:
    resources: {requests: {cpu: 500m, memory: 1Gi}, limits: {memory: 2Gi}}
    env: {OTEL_EXPORTER_OTLP_ENDPOINT: "http://collector.monitoring:4317"}
  cnn-quality:
    resources: {limits: {memory: 1Gi}}
  roughlstm-anomaly:
    resources: {requests: {cpu: 500m}}
    autoscaling: {enabled: true, minReplicas: 2, maxReplicas: 6}
  feature-extraction:
    resources: {limits: {memory: 2Gi}}

serviceMonitor: {enabled: true}
alertRules: {enabled: true}
dashboard: {enabled: true}
