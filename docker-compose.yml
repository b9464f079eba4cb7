# A lab's server. docs/guides/lab-server.md says how to start it.
name: gazelens

x-gazelens: &gazelens
  build: {context: ., target: cpu}
  init: true
  restart: unless-stopped
  environment:
    GAZELENS_DATABASE_URL: postgresql://gazelens@postgres:5432/gazelens
    PGPASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
    GAZELENS_BROKER_URL: redis://:${REDIS_PASSWORD:?Set it in .env}@redis:6379/0
    GAZELENS_SPACY_MODEL: ${GAZELENS_SPACY_MODEL:-} # the image has en_core_web_sm
    HF_TOKEN: ${HF_TOKEN:-}
    FORWARDED_ALLOW_IPS: ${FORWARDED_ALLOW_IPS:-127.0.0.1}
  volumes:
    - data:/data
    - models:/models
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}
  logging:
    driver: local # rotates

x-worker: &worker
  <<: *gazelens
  healthcheck:
    test: [CMD, gazelens, doctor, --worker]
    interval: 60s
    timeout: 30s
    start_period: 60s

services:
  migrate:
    <<: *gazelens
    command: [gazelens, migrate]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}

  web:
    <<: *gazelens
    command: [gazelens, serve, --host, 0.0.0.0, --port, "8765", --no-demo, --no-browser]
    ports:
      - ${WEB_PORT:-127.0.0.1:8765}:8765  # plain HTTP, so by default for a proxy on this machine
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8765/healthz')"]
      interval: 30s
      timeout: 15s
      start_period: 30s

  worker-cpu:
    <<: *worker
    command: [gazelens, worker, --queue, cpu]

  # Runs models where there is no GPU. With the gpu profile, set MODEL_WORKERS_ON_CPU=0.
  worker-models:
    <<: *worker
    command: [gazelens, worker, --queue, gpu]
    deploy:
      replicas: ${MODEL_WORKERS_ON_CPU:-1}

  worker-gpu:
    <<: *worker
    profiles: [gpu]
    build: {context: ., target: cuda}
    command: [gazelens, worker, --queue, gpu]
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: 1, capabilities: [gpu]}

  postgres:
    image: postgres:15
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: gazelens
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, which stays closed while the image is still creating the database.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, gazelens]
      interval: 5s
      retries: 20

  redis:
    image: redis:7.0
    restart: unless-stopped
    # Nothing is saved: lost messages are sent again from the jobs table.
    command: [redis-server, --requirepass, "${REDIS_PASSWORD:?Set it in .env}", --maxmemory-policy, noeviction, --save, ""]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?Set it in .env}
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s
      retries: 20

volumes:
  data:
  models:
  postgres:
