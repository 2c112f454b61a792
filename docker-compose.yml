# A Temporal cluster on PostgreSQL, its UI, and one worker. See docs/cluster.md.
name: lanes

services:
  postgres:
    image: postgres:16.4-bookworm
    environment:
      POSTGRES_USER: temporal
      POSTGRES_PASSWORD: &password ${POSTGRES_PASSWORD:?choose a password for the database}
    volumes: [database:/var/lib/postgresql/data]
    networks: [database]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=temporal]
      interval: 2s
      retries: 30
    restart: unless-stopped

  # Makes the two databases, or brings them up to date.
  schema:
    image: &tools temporalio/admin-tools:1.31.0
    environment: {SQL_PLUGIN: postgres12, SQL_HOST: postgres, SQL_PORT: 5432, SQL_USER: temporal, SQL_PASSWORD: *password}
    command:
      - sh
      - -ec
      - |
        for pair in temporal:temporal temporal_visibility:visibility; do
          export SQL_DATABASE=$${pair%:*}
          temporal-sql-tool create-database
          temporal-sql-tool setup-schema --version 0.0
          temporal-sql-tool update-schema --schema-dir /etc/temporal/schema/postgresql/v12/$${pair#*:}/versioned
        done
    networks: [database]
    depends_on:
      postgres: {condition: service_healthy}

  temporal:
    image: temporalio/server:1.31.0
    environment: {DB: postgres12, POSTGRES_SEEDS: postgres, POSTGRES_USER: temporal, POSTGRES_PWD: *password, BIND_ON_IP: 0.0.0.0}
    configs:
      - {source: tuning, target: /etc/temporal/config/dynamicconfig/docker.yaml}
    ports: ["127.0.0.1:7233:7233"]
    networks: [database, default]
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, "7233"]
      interval: 2s
      retries: 60
    depends_on:
      schema: {condition: service_completed_successfully}
    restart: unless-stopped

  namespace:
    image: *tools
    environment: &cluster {TEMPORAL_ADDRESS: "temporal:7233"}
    command:
      - sh
      - -ec
      - |
        until temporal operator namespace describe --namespace default; do
          temporal operator namespace create --namespace default --retention 30d || true
          sleep 2
        done
        for name in LanesRepository LanesRun LanesRole LanesOutcome; do
          until temporal operator search-attribute create --name $$name --type Keyword; do sleep 2; done
        done
    depends_on:
      temporal: {condition: service_healthy}

  ui:
    image: temporalio/ui:2.49.1
    environment:
      <<: *cluster
      TEMPORAL_DISABLE_WRITE_ACTIONS: "true"
      TEMPORAL_NOTIFY_ON_NEW_VERSION: "false"
    ports: ["127.0.0.1:8080:8080"]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8080/healthz"]
      interval: 10s
    depends_on:
      temporal: {condition: service_healthy}
    restart: unless-stopped

  worker:
    build: .
    command: [worker, --listen, ":9090", "${LANES_REMOTE:?name the git remote to serve}"]
    environment:
      <<: *cluster
      ANTHROPIC_API_KEY:
      OPENAI_API_KEY:
    # Its state, its agents' sessions and its credentials for git.
    volumes: [worker:/home/node]
    ports: ["127.0.0.1:9090:9090"]
    init: true
    stop_grace_period: 1h # TERM drains it
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:9090/healthz"]
      interval: 10s
    depends_on:
      namespace: {condition: service_completed_successfully}
    restart: unless-stopped

configs:
  tuning:
    content: |
      history.transferProcessorMaxPollRPS: [{value: 1000}]

networks:
  database: {internal: true}

volumes:
  database:
  worker:
