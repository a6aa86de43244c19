# Run deploy/make-secrets.sh first. docs/deployment.md has the steps.
name: faceward

x-service: &service
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local

x-faceward: &faceward
  <<: *service
  build: .
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]

services:
  faceward:
    <<: *faceward
    environment:
      FACEWARD_DATABASE: postgresql://faceward@postgres/faceward
      # The password comes from a libpq service file, and so stays out of `docker inspect`.
      PGSERVICE: faceward
      PGSERVICEFILE: /run/secrets/pg_service.conf
      FACEWARD_MASTER_KEY_FILE: /run/secrets/master.key
      FACEWARD_TLS_CERT: /run/secrets/tls.crt
      FACEWARD_TLS_KEY: /run/secrets/tls.key
      FACEWARD_TLS_CA: /run/secrets/ca.crt # for the health check and other commands run inside
      FACEWARD_METRICS: 0.0.0.0:9464
      FACEWARD_HTTP: 0.0.0.0:8080
      FACEWARD_HTTP_URL: ${CONSOLE_URL:-https://localhost:${HTTP_PORT:-8080}} # for sign-in links
    secrets: [pg_service.conf, master.key, tls.crt, tls.key, ca.crt]
    ports:
      - ${PUBLISH_ON:-127.0.0.1}:50051:50051
      - ${PUBLISH_ON:-127.0.0.1}:${HTTP_PORT:-8080}:8080
    networks: [default, database]
    volumes: ["data:/data", "cache:/cache"]
    stop_grace_period: 30s
    depends_on:
      postgres: { condition: service_healthy }
    healthcheck:
      test: [CMD, faceward, status]
      interval: 10s
      timeout: 10s
      start_period: 5m

  # From the cameras in site.toml to their locks: docker compose --profile watch up
  watcher:
    <<: *faceward
    profiles: [watch]
    command: [watch, --site=/site/site.toml, --metrics=0.0.0.0:9465]
    environment:
      FACEWARD_TARGET: faceward:50051
      FACEWARD_TLS_CA: /run/secrets/ca.crt
      # For the doors that name no file of their own.
      FACEWARD_CAMERA_PASSWORD_FILE: /run/secrets/camera.password
      FACEWARD_MQTT_PASSWORD_FILE: /run/secrets/mqtt.password
      FACEWARD_WEBHOOK_SECRET_FILE: /run/secrets/webhook.secret
    secrets: [ca.crt, camera.password, mqtt.password, webhook.secret]
    volumes:
      - type: bind
        source: ./site.toml
        target: /site/site.toml
        read_only: true
        bind: { create_host_path: false }
      - ./secrets/doors:/site/secrets/doors:ro
      # Not the server's cache: that holds code, and this container decodes what a camera sends.
      - watcher-cache:/cache
    depends_on:
      faceward: { condition: service_healthy }
    healthcheck: { disable: true } # The image's check is the server's. Alerts cover the watcher.

  postgres:
    <<: *service
    image: postgres:17
    environment:
      POSTGRES_USER: faceward
      POSTGRES_PASSWORD_FILE: /run/secrets/postgres.password
    secrets: [postgres.password]
    networks: [database]
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, which the temporary server of the first start does not listen on.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=faceward]
      interval: 5s
      start_period: 1m

  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.0
    volumes: ["./deploy/prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]
      interval: 10s
      start_period: 1m

  grafana:
    <<: *service
    image: grafana/grafana:12.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /run/secrets/grafana.password
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/faceward.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      # Without these, each start downloads plugins and their signing keys.
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_PLUGINS_PUBLIC_KEY_RETRIEVAL_DISABLED: "true"
    secrets: [grafana.password]
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    depends_on:
      prometheus: { condition: service_healthy }
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]
      interval: 10s
      start_period: 1m

networks:
  database: { internal: true }

volumes:
  data:
  cache:
  watcher-cache:
  postgres:
  prometheus:
  grafana:

secrets:
  master.key: { file: secrets/master.key }
  postgres.password: { file: secrets/postgres.password }
  pg_service.conf: { file: secrets/pg_service.conf }
  grafana.password: { file: secrets/grafana.password }
  ca.crt: { file: secrets/ca.crt }
  tls.crt: { file: secrets/tls.crt }
  tls.key: { file: secrets/tls.key }
  camera.password: { file: secrets/camera.password }
  mqtt.password: { file: secrets/mqtt.password }
  webhook.secret: { file: secrets/webhook.secret }
