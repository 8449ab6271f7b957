# Two workers, PostgreSQL and Redis, for a proxy on the host. Settings go in .env beside this file.
name: orderline

x-orderline: &orderline
  build:
    context: ../..
    dockerfile: docs/deploy/Dockerfile
  env_file: .env
  environment:
    DATABASE_URL: postgres://orderline:${POSTGRES_PASSWORD:?set it in .env, in letters and digits}@postgres/orderline
    REDIS_URL: redis://redis
    # The host's proxy arrives from the network's gateway.
    TRUSTED_PROXIES: 172.30.80.1
  volumes:
    - orderline:/var/lib/orderline

services:
  migrate:
    <<: *orderline
    command: migrate
    depends_on:
      postgres:
        condition: service_healthy

  web:
    <<: *orderline
    command: serve --host 0.0.0.0 --workers 2
    ports:
      - 127.0.0.1:8000:8000
    restart: unless-stopped
    # Running replies get 20 s to finish.
    stop_grace_period: 40s
    depends_on:
      migrate:
        condition: service_completed_successfully
      redis:
        condition: service_started

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: orderline
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes:
      - postgres:/var/lib/postgresql/data
    restart: unless-stopped
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username orderline
      interval: 3s
      retries: 20

  redis:
    image: redis:7
    # It holds nothing that must outlast it.
    command: [redis-server, --save, ""]
    restart: unless-stopped

volumes:
  orderline:
  postgres:

networks:
  default:
    ipam:
      config:
        - subnet: 172.30.80.0/24
          gateway: 172.30.80.1
