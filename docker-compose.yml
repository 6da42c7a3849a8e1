# A simulated city through Kafka and two workers, with Prometheus and Grafana. See docs/deployment.md.
name: geochirp

x-geochirp: &geochirp
  build: { context: ., dockerfile: deploy/Dockerfile }
  volumes: [data:/data]
  environment:
    GEOCHIRP_BROKER: kafka:19092
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]

x-worker: &worker
  <<: *geochirp
  command: worker --model model --token-file token --recluster-every 10s
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on:
    kafka: { condition: service_healthy }
    train: { condition: service_completed_successfully }
    token: { condition: service_completed_successfully }
  healthcheck:
    test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:6066/readyz')"]
    interval: 5s
    start_period: 5m

services:
  kafka:
    image: apache/kafka:4.1.0
    ports: ["127.0.0.1:9092:9092"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LISTENERS: INSIDE://:19092,OUTSIDE://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,OUTSIDE://localhost:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "localhost:19092"]
      interval: 15s
      start_period: 2m

  simulate:
    <<: *geochirp
    command: simulate --out city --places ${CITY_PLACES:-6000} --posts ${CITY_POSTS:-200000}

  train:
    <<: *geochirp
    command: train --pois city/pois.csv --tips city/tips.csv --posts city/posts.jsonl --out model
    depends_on:
      simulate: { condition: service_completed_successfully }

  # Inside a container a worker is off loopback, so its map needs a token. This makes one and prints the link.
  token:
    <<: *geochirp
    entrypoint: [sh, -ec]
    command:
      - |
        test -s token || python -c 'import secrets; print(secrets.token_hex(16))' > token
        echo "The map will be at http://localhost:6066/#token=$$(cat token)"

  worker-1:
    <<: *worker
    ports: ["127.0.0.1:6066:6066"]

  worker-2:
    <<: *worker
    ports: ["127.0.0.1:6067:6066"]

  feeder:
    <<: *geochirp
    command: produce --rate ${FEED_RATE:-100} city/posts.jsonl
    depends_on:
      worker-1: { condition: service_healthy }
      worker-2: { condition: service_healthy }

  prometheus:
    image: prom/prometheus:v3.7.3
    ports: ["127.0.0.1:9090:9090"]
    volumes: [./deploy/prometheus:/etc/prometheus:ro]

  grafana:
    image: grafana/grafana:12.3.1
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_AUTH_BASIC_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/pipeline.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
    depends_on: [prometheus]

volumes:
  data:
