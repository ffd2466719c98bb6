# Put the three required variables in a .env file beside this one. See docs/deployment.md.
name: policyscope

x-application: &application
  build: .
  init: true
  restart: unless-stopped
  environment:
    POLICYSCOPE_URL: ${POLICYSCOPE_URL:?the address that people open, such as https://policyscope.example.org}
    POLICYSCOPE_SECRET_KEY: ${POLICYSCOPE_SECRET_KEY:?make one with openssl rand -hex 32}
    DATABASE_URL: postgres://policyscope:${POSTGRES_PASSWORD:?make one with openssl rand -hex 32}@postgres/policyscope
    REDIS_URL: redis://redis:6379/0
    # A name alone is passed on only if it is set.
    POLICYSCOPE_ENV_MODULES:
    POLICYSCOPE_COMPILE:
    POLICYSCOPE_LEASE_SECONDS:
    POLICYSCOPE_TURN_SECONDS:
    POLICYSCOPE_STEP_SECONDS:
    POLICYSCOPE_LOG_LEVEL:
  volumes:
    - ./environments:/environments:ro
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}

services:
  web:
    <<: *application
    command: [serve, --host, 0.0.0.0, --no-worker]
    ports:
      - 127.0.0.1:8000:8000
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health/')"]
      interval: 15s
      timeout: 10s
      start_period: 60s

  worker:
    <<: *application
    command: [worker]
    deploy:
      replicas: ${POLICYSCOPE_WORKERS:-2}
    healthcheck:
      test: [CMD, policyscope, worker, --check]
      interval: 30s
      timeout: 20s
      start_period: 60s

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: policyscope
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?make one with openssl rand -hex 32}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, policyscope]
      interval: 5s
      start_period: 30s

  # Its messages only wake workers, so it keeps nothing on disk.
  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

volumes:
  database:
