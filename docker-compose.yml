# Put POSTGRES_PASSWORD=<letters and digits> in a file named .env, then: docker compose up
# docs/deployment.md has the rest.
x-trajsite: &trajsite
  build: .
  init: true
  restart: unless-stopped
  environment:
    DATABASE_URL: postgresql://trajsite:${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}@postgis/trajsite
    REDIS_URL: redis://valkey:6379/0
    TRAJSITE_URL: ${TRAJSITE_URL:-http://127.0.0.1:${WEB_PORT:-8000}}
    # A proxy on the host arrives from the gateway of this stack's network, which Docker takes from these ranges.
    FORWARDED_ALLOW_IPS: ${FORWARDED_ALLOW_IPS:-172.16.0.0/12,192.168.0.0/16}
    # These are passed on only if they are set.
    AWS_ACCESS_KEY_ID:
    AWS_DEFAULT_REGION:
    AWS_ENDPOINT_URL:
    AWS_ENDPOINT_URL_S3:
    AWS_SECRET_ACCESS_KEY:
    AWS_SESSION_TOKEN:
    EMAIL_URL:
    TRAJSITE_DETECTOR:
    TRAJSITE_MAIL_FROM:
    TRAJSITE_OPEN_SIGN_UP:
    TRAJSITE_SECRET_KEY:
    TRAJSITE_STORAGE:
    TRAJSITE_TILES:
    TRAJSITE_TILES_CREDIT:
    TRAJSITE_USER_JOBS:
    TRAJSITE_USER_STORAGE:
  volumes:
    - files:/data
  depends_on:
    prepare:
      condition: service_completed_successfully

x-doctor: &doctor
  interval: 60s
  timeout: 50s
  start_period: 120s

services:
  postgis:
    # The postgis/postgis image is for amd64 only. This base and package are also built for Arm.
    build:
      dockerfile_inline: |
        FROM postgres:18-trixie
        RUN apt-get update \
            && apt-get install --yes --no-install-recommends postgresql-18-postgis-3 postgresql-18-postgis-3-scripts \
            && rm -rf /var/lib/apt/lists/*
    restart: unless-stopped
    command: [postgres, --shared_buffers=512MB, --work_mem=32MB, --max_wal_size=2GB, --jit=off, --parallel_setup_cost=5000]
    # Parallel queries need more than Docker's 64 MB.
    shm_size: 1gb
    stop_grace_period: 60s
    environment:
      POSTGRES_USER: trajsite
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    volumes:
      - database:/var/lib/postgresql
    healthcheck:
      # Over TCP, because the server answers on its socket before its first set-up is finished.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=trajsite]
      interval: 3s
      retries: 40

  valkey:
    image: valkey/valkey:9
    restart: unless-stopped
    command: [valkey-server, --save, ""]
    healthcheck:
      test: [CMD, valkey-cli, ping]
      interval: 3s

  # Migrates the database, and prints the link that makes the first account.
  prepare:
    <<: *trajsite
    restart: "no"
    command: [trajsite, prepare]
    depends_on:
      postgis:
        condition: service_healthy
      valkey:
        condition: service_healthy

  web:
    <<: *trajsite
    command: [trajsite, web, --host=0.0.0.0]
    ports:
      - 127.0.0.1:${WEB_PORT:-8000}:8000
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 10s
      start_period: 60s

  # For more of these: docker compose up --scale worker=3
  worker:
    <<: *trajsite
    command: [trajsite, worker, --queue=long]
    healthcheck:
      <<: *doctor
      test: [CMD, trajsite, doctor, own-worker]

  quick-worker:
    <<: *trajsite
    command: [trajsite, worker, --queue=quick]
    healthcheck:
      <<: *doctor
      test: [CMD, trajsite, doctor, own-worker]

  beat:
    <<: *trajsite
    command: [trajsite, beat]
    healthcheck:
      <<: *doctor
      test: [CMD, trajsite, doctor, beat]

volumes:
  database:
  files:
