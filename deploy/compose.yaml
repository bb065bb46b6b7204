# The daemon on PostgreSQL. docs/operating.md says what goes in the .env file beside this one.
name: askedbefore

services:
  bot:
    build: ..
    init: true
    restart: unless-stopped
    stop_grace_period: 3m
    # The host's own loopback, since on any other address the pages would demand sign-in.
    network_mode: host
    env_file: .env
    environment:
      ASKEDBEFORE_DATABASE_URL: postgresql://askedbefore@127.0.0.1:5470/askedbefore
      PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in .env}
    volumes:
      - data:/data
    depends_on:
      database:
        condition: service_healthy

  database:
    image: postgres:17
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: askedbefore
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in .env}
    ports:
      - 127.0.0.1:5470:5432
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=askedbefore]
      interval: 5s
      retries: 20

volumes:
  data:
  database:
