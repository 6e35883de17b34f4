# All services on one box, with mutual TLS between them. docs/deploy.md has the steps.
name: cutwatch

x-service: &service
  # The owner of ./pki, whose keys no one else can read.
  user: ${CUTWATCH_USER:?run - echo CUTWATCH_USER=$(id -u) > .env}
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges"]
  networks: [inner]
  command: ["--listen=0.0.0.0:50443", "--tls=/tls", "--drain=8"]

x-certificates: &certificates
  type: bind
  target: /tls
  read_only: true
  bind: {create_host_path: false}

services:
  gateway:
    <<: *service
    image: localhost/cutwatch-gateway:0.1.0
    build: {context: ., target: gateway}
    networks: [inner, outer]
    ports: ["50443:50443", "50444:50444", "127.0.0.1:9464:9464"]
    volumes:
      - {<<: *certificates, source: ./pki/gateway}
      - {type: bind, source: ./plant, target: /plant, read_only: true}
      - {type: bind, source: ./cutwatch-state, target: /state, bind: {create_host_path: false}}
    stop_grace_period: 25s
    command:
      - --config=/plant/cutwatch.yaml
      - --state=/state
      - --listen=0.0.0.0:50443
      - --token-port=50444
      - --tls=/tls
      - --ops-host=0.0.0.0
      - --metrics-port=9464
      # A service's name resolves to all of its replicas.
      - --replica=signal-ingest=signal-ingest:50443
      - --replica=segmentation=segmentation:50443
      - --replica=cnn-quality=cnn-quality:50443
      - --replica=roughlstm-anomaly=roughlstm-anomaly:50443
      - --replica=feature-extraction=feature-extraction:50443
      - --replica=tool-wear-classifier=tool-wear-classifier:50443

  page:
    <<: *service
    image: localhost/cutwatch-gateway:0.1.0
    build: {context: ., target: gateway}
    networks: [inner, outer]
    ports: ["50080:50080"]
    volumes:
      - {<<: *certificates, source: ./pki/gateway}
      - {type: bind, source: ./plant, target: /plant, read_only: true}
    entrypoint: [cutwatch, serve, page]
    command:
      - --config=/plant/cutwatch.yaml
      - --listen=0.0.0.0:50080
      - --tls=/tls
      - --gateway=gateway:50443

  signal-ingest:
    <<: *service
    image: localhost/cutwatch-signal-ingest:0.1.0
    build: {context: ., target: signal-ingest}
    volumes: [{<<: *certificates, source: ./pki/signal-ingest}]

  segmentation:
    <<: *service
    image: localhost/cutwatch-segmentation:0.1.0
    build: {context: ., target: segmentation}
    volumes: [{<<: *certificates, source: ./pki/segmentation}]

  cnn-quality:
    <<: *service
    image: localhost/cutwatch-cnn-quality:0.1.0
    build: {context: ., target: cnn-quality}
    volumes: [{<<: *certificates, source: ./pki/cnn-quality}]

  roughlstm-anomaly:
    <<: *service
    image: localhost/cutwatch-roughlstm-anomaly:0.1.0
    build: {context: ., target: roughlstm-anomaly}
    volumes: [{<<: *certificates, source: ./pki/roughlstm-anomaly}]

  feature-extraction:
    <<: *service
    image: localhost/cutwatch-feature-extraction:0.1.0
    build: {context: ., target: feature-extraction}
    volumes: [{<<: *certificates, source: ./pki/feature-extraction}]

  tool-wear-classifier:
    <<: *service
    image: localhost/cutwatch-tool-wear-classifier:0.1.0
    build: {context: ., target: tool-wear-classifier}
    volumes: [{<<: *certificates, source: ./pki/tool-wear-classifier}]

  # Any other command, in this folder: docker compose run --rm tools --help
  tools:
    image: localhost/cutwatch-tools:0.1.0
    build: {context: ., target: tools}
    profiles: [tools]
    user: ${CUTWATCH_USER}
    networks: [outer]
    working_dir: /here
    volumes: [".:/here"]

networks:
  inner: {internal: true}
  outer: {}
