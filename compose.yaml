# Start with `make up`, which first writes the secrets to .compose/. See docs/operations/deploying.md.
name: vedette

x-service: &service
  restart: unless-stopped
  init: true
  read_only: true
  # Anonymous and on disk, because an import is spooled there.
  volumes: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  ulimits: {nofile: 65536}
  env_file: [.compose/console.env, .compose/settings.env]
  depends_on:
    postgres: {condition: service_healthy}
    nats: {condition: service_started}

x-environment: &environment
  VEDETTE_DATABASE_URL_FILE: /run/secrets/database_url
  VEDETTE_NATS_URL_FILE: /run/secrets/nats_url
  VEDETTE_SECRET_KEY_FILE: /run/secrets/secret_key
  VEDETTE_METRICS_TOKEN_FILE: /run/secrets/metrics_token
  # Docker chooses the network's range. Only nginx has published ports.
  VEDETTE_TRUSTED_PROXIES: 10.0.0.0/8,172.16.0.0/12,192.168.0.0/16

services:
  postgres:
    image: postgres:17-bookworm
    restart: unless-stopped
    shm_size: 256m
    environment:
      POSTGRES_DB: vedette
      POSTGRES_INITDB_ARGS: --encoding=UTF8 --locale=C
      POSTGRES_PASSWORD_FILE: /run/secrets/postgres_password
    secrets:
      - postgres_password
      - {source: provision, target: /docker-entrypoint-initdb.d/provision.sql}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, which stays closed until the roles have been made.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, postgres]
      interval: 2s
      retries: 60

  nats:
    image: nats:2.11-alpine
    restart: unless-stopped
    command: [nats-server, --config, /run/secrets/nats_config]
    secrets: [nats_config]
    volumes: ["nats:/data"]

  intel:
    <<: *service
    build: {context: ., dockerfile: deploy/docker/Dockerfile, target: intel}
    environment: *environment
    secrets:
      - {source: intel_database_url, target: database_url}
      - {source: intel_nats_url, target: nats_url}
      - {source: intel_secret_key, target: secret_key}
      - metrics_token

  fleet:
    <<: *service
    build: {context: ., dockerfile: deploy/docker/Dockerfile, target: fleet}
    environment:
      <<: *environment
      VEDETTE_EVIDENCE_KEY_FILE: /run/secrets/evidence_key
      VEDETTE_AGENT_WHEELS: /opt/agent-wheels
    volumes: [/tmp, "./dist/agent-wheels:/opt/agent-wheels:ro"]
    secrets:
      - {source: fleet_database_url, target: database_url}
      - {source: fleet_nats_url, target: nats_url}
      - {source: fleet_secret_key, target: secret_key}
      - metrics_token
      - evidence_key

  account:
    <<: *service
    build: {context: ., dockerfile: deploy/docker/Dockerfile, target: account}
    environment: *environment
    volumes: [/tmp, "mail:/var/lib/vedette"]
    secrets:
      - {source: account_database_url, target: database_url}
      - {source: account_nats_url, target: nats_url}
      - metrics_token
      - secret_key

  nginx:
    image: nginx:1.28-alpine
    restart: unless-stopped
    ulimits: {nofile: 65536}
    depends_on: [intel, fleet, account]
    ports:
      - "${VEDETTE_BIND:-127.0.0.1}:443:443"
      - "${VEDETTE_BIND:-127.0.0.1}:4000:4000"
      - "${VEDETTE_BIND:-127.0.0.1}:8443:8443"
      - "${VEDETTE_BIND:-127.0.0.1}:3000:3000"
    volumes:
      - ./deploy/nginx/nginx.conf:/etc/nginx/nginx.conf:ro
      - ./deploy/nginx/vedette/http.conf:/etc/nginx/vedette/http.conf:ro
      - ./deploy/nginx/vedette/server.conf:/etc/nginx/vedette/server.conf:ro
      - ./deploy/nginx/vedette/errors.conf:/etc/nginx/vedette/errors.conf:ro
      - ./deploy/docker/upstreams.conf:/etc/nginx/vedette/upstreams.conf:ro
      - ./deploy/console:/usr/share/vedette/console:ro
      - ./.compose/trust.json:/usr/share/vedette/console/trust.json:ro
    secrets:
      - {source: tls_certificate, target: /etc/nginx/tls/server.pem}
      - {source: tls_key, target: /etc/nginx/tls/server.key}

volumes:
  postgres:
  nats:
  mail:

secrets:
  postgres_password: {file: .compose/postgres_password}
  provision: {file: .compose/provision.sql}
  nats_config: {file: .compose/nats.conf}
  secret_key: {file: .compose/secret_key}
  evidence_key: {file: .compose/evidence_key}
  metrics_token: {file: .compose/metrics_token}
  tls_certificate: {file: .compose/tls/server.pem}
  tls_key: {file: .compose/tls/server.key}
  intel_database_url: {file: .compose/intel_database_url}
  intel_nats_url: {file: .compose/intel_nats_url}
  intel_secret_key: {file: .compose/intel_secret_key}
  fleet_database_url: {file: .compose/fleet_database_url}
  fleet_nats_url: {file: .compose/fleet_nats_url}
  fleet_secret_key: {file: .compose/fleet_secret_key}
  account_database_url: {file: .compose/account_database_url}
  account_nats_url: {file: .compose/account_nats_url}
