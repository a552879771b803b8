# Put the four secrets, and any other settings, in deploy/.env, then: docker compose -f deploy/compose.yaml up --build
name: memgov

x-part: &part
  build: {context: .., dockerfile: deploy/Dockerfile}
  restart: unless-stopped
  volumes: [ledger:/var/lib/memgov/ledger]
  depends_on:
    migrate: {condition: service_completed_successfully}
    broker: {condition: service_started}
  env_file: [.env] # any other setting, such as EMAIL_URL or a tenant's OIDC secret
  environment: &settings
    OWNER_PASSWORD: "" # only `migrate` may have it
    DATABASE_URL: postgresql://memgov_app:${APP_PASSWORD:?}@database/memgov
    CELERY_BROKER_URL: redis://broker:6379/0
    MEMGOV_URL: ${MEMGOV_URL:-http://127.0.0.1:8000}
    MEMGOV_SECRET_KEY: ${MEMGOV_SECRET_KEY:?}
    MEMGOV_SIGNING_KEY: ${MEMGOV_SIGNING_KEY:?}
    MEMGOV_LEDGER: /var/lib/memgov/ledger/ledger.jsonl
    FORWARDED_ALLOW_IPS: "*" # only the host can reach the port

services:
  web:
    <<: *part
    ports: ["127.0.0.1:8000:8000"]
  worker:
    <<: *part
    command: [worker]
  beat:
    <<: *part
    command: [beat]
  migrate:
    <<: *part
    command: [migrate]
    restart: "no"
    depends_on:
      database: {condition: service_healthy}
    environment:
      <<: *settings
      DATABASE_OWNER_URL: postgresql://postgres:${OWNER_PASSWORD:?}@database/memgov
  database:
    image: pgvector/pgvector:pg18
    restart: unless-stopped
    # A failed statement would otherwise be logged with its text.
    command: [postgres, -c, log_min_error_statement=panic, -c, log_error_verbosity=terse, -c, jit=off]
    environment: {POSTGRES_DB: memgov, POSTGRES_PASSWORD: "${OWNER_PASSWORD:?}"}
    volumes: [database:/var/lib/postgresql]
    configs: [{source: role, target: /docker-entrypoint-initdb.d/role.sql}]
    healthcheck: {test: [CMD, pg_isready, -h, 127.0.0.1], interval: 2s, retries: 30}
  broker:
    image: valkey/valkey:8
    restart: unless-stopped
    command: [valkey-server, --save, ""]

configs:
  role:
    content: CREATE ROLE memgov_app LOGIN PASSWORD '${APP_PASSWORD:?}'; CREATE EXTENSION vector;

volumes:
  database:
  ledger:
