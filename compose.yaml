# Apache Kafka, PostgreSQL, two workers and the console, on one host. See docs/deployment.md.
name: outgate

x-outgate: &outgate
  image: outgate
  build: {context: ., target: cpu}
  volumes: ["./deploy/compose:/config:ro", "state:/state"]
  secrets: [database-password]
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  stop_grace_period: 45s
  networks: [inside]

services:
  kafka:
    image: apache/kafka:4.1.0
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_NUM_PARTITIONS: 12
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_LOG_RETENTION_HOURS: 72
      KAFKA_LOG_ROLL_HOURS: 12
    volumes: ["kafka:/var/lib/kafka/data"]
    networks: [inside]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:9092", --list]
      interval: 15s
      timeout: 15s
      start_period: 1m

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: outgate
      POSTGRES_PASSWORD_FILE: /run/secrets/database-password
    secrets: [database-password]
    volumes: ["postgres:/var/lib/postgresql/data"]
    networks: [inside]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, outgate]
      interval: 5s

  # Makes the keys the first time.
  init:
    <<: *outgate
    command: [init]

  worker:
    <<: *outgate
    command: [worker]
    restart: unless-stopped
    deploy: {replicas: 2}
    depends_on:
      init: {condition: service_completed_successfully}
      kafka: {condition: service_healthy}

  console:
    <<: *outgate
    command: [serve]
    restart: unless-stopped
    secrets: [database-password, console.pem]
    networks: [inside, edge]
    ports: ["127.0.0.1:8080:8080", "127.0.0.1:8891:8891", "127.0.0.1:1344:1344"]
    depends_on:
      init: {condition: service_completed_successfully}
      kafka: {condition: service_healthy}
      postgres: {condition: service_healthy}

networks:
  inside: {internal: true}
  edge:
    ipam: {config: [{subnet: 172.30.99.0/24}]}

secrets:
  database-password: {file: deploy/secrets/database-password}
  console.pem: {file: deploy/secrets/console.pem}

volumes: {state: {}, kafka: {}, postgres: {}}
