# A server, a worker, PostgreSQL and RabbitMQ. Generate the two passwords once, then start:
#
#   (umask 077; printf '%s=%s\n' POSTGRES_PASSWORD $(openssl rand -hex 24) RABBITMQ_PASSWORD $(openssl rand -hex 24) > .env)
#   docker compose up --build --wait
#   docker compose exec server cordon operator add-user acme alice --role admin
#
# Back up the volume `key` separately from the database: nothing can be decrypted without it.
# CHANGELOG.md has the upgrade steps for existing volumes.
name: cordon

x-cordon: &cordon
  build: .
  restart: unless-stopped
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment: &settings
    CORDON_DATABASE_URL: postgres://cordon:${POSTGRES_PASSWORD:?set it in .env, as the top of docker-compose.yml shows}@postgres/cordon
    CORDON_AMQP_URL: amqp://cordon:${RABBITMQ_PASSWORD:?set it in .env, as the top of docker-compose.yml shows}@rabbitmq/%2f
    # The port is published on the host's loopback only. For remote access, put a TLS proxy in front.
    CORDON_ALLOW_PLAIN_HTTP: "true"

services:
  server:
    <<: *cordon
    command: [serve]
    ports: ["127.0.0.1:7411:7411"]
    volumes: ["key:/key", "model:/cache", "index:/data"]
    depends_on:
      postgres: { condition: service_healthy }
      rabbitmq: { condition: service_healthy }

  worker:
    <<: *cordon
    command: [worker]
    environment:
      <<: *settings
      # A worker serves no API. This gives the image's health check its /readyz.
      CORDON_METRICS_LISTEN: 127.0.0.1:7411
    volumes: ["key:/key:ro", "model:/cache"]
    # The server generates the key and downloads the model.
    depends_on:
      server: { condition: service_healthy }

  postgres:
    image: postgres:18
    restart: unless-stopped
    environment:
      POSTGRES_USER: cordon
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    # The image stores its data in 18/docker under this path, and refuses to start if the volume holds the data of an
    # earlier version. Do not rename the volume or set PGDATA: either bypasses that check and creates an empty database.
    volumes: ["postgres:/var/lib/postgresql"]
    healthcheck:
      # Over TCP, because the image's first start runs a temporary server on the Unix socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, cordon]
      interval: 5s
      start_period: 1m

  rabbitmq:
    image: rabbitmq:4.4
    restart: unless-stopped
    # RabbitMQ names its data directory after the host name.
    hostname: rabbitmq
    environment:
      RABBITMQ_DEFAULT_USER: cordon
      RABBITMQ_DEFAULT_PASS: ${RABBITMQ_PASSWORD}
    volumes: ["rabbitmq:/var/lib/rabbitmq"]
    healthcheck:
      # Not as root, which could create the Erlang cookie first, with permissions that exclude the broker.
      test: [CMD, gosu, rabbitmq, rabbitmq-diagnostics, --quiet, check_port_connectivity]
      interval: 10s
      timeout: 10s
      start_period: 1m

volumes:
  key:
  model:
  index:
  postgres:
  rabbitmq:
