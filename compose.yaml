# docker compose up                 Berth on 127.0.0.1:8765, with PostgreSQL. Jobs run in its container.
# docker compose --profile k3s up   Also k3s, and a second Berth on 127.0.0.1:8775 that runs jobs on it.
#
# Each Berth makes its first token as it starts:
#   export BERTH_TOKEN=$(docker compose exec -T berth cat /data/admin-token)
name: berth

x-berth: &berth
  init: true # It reaps what a killed job leaves.
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  healthcheck:
    test:
      - CMD
      - python
      - -c
      - import urllib.request as r; r.urlopen("http://127.0.0.1:8765/readyz")
    interval: 5s
    start_period: 1m

services:
  berth:
    <<: *berth
    build: {context: ., dockerfile: deploy/Dockerfile, target: local}
    environment:
      BERTH_ADMIN_TOKEN_FILE: /data/admin-token
      BERTH_DATABASE: postgresql://berth@postgres:5432/berth
      PGPASSWORD: ${POSTGRES_PASSWORD:-berth}
    command: [serve, "--host=::", --port=8765, --ui-port=8767]
    ports: ["127.0.0.1:8765:8765", "127.0.0.1:8767:8767"] # The second is for Spark UIs.
    volumes: ["berth:/data"]
    depends_on:
      postgres: {condition: service_healthy}

  postgres:
    image: postgres:18
    restart: unless-stopped
    environment:
      POSTGRES_USER: berth
      POSTGRES_DB: berth
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-berth}
    volumes: ["postgres:/var/lib/postgresql"]
    healthcheck:
      # Over TCP: while the image sets the database up, a passing server answers on the socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --port=5432, --username=berth]
      interval: 2s
      start_period: 1m

  k3s:
    profiles: [k3s]
    image: rancher/k3s:v1.34.1-k3s1
    command:
      - server
      - --node-name=k3s
      - --disable=traefik,servicelb,metrics-server
      - --write-kubeconfig-mode=644 # Berth is not root.
    privileged: true
    tmpfs: [/run, /var/run]
    networks: [k3s] # Pods have no business with PostgreSQL.
    ports: ["127.0.0.1:8775:8765", "127.0.0.1:8777:8777"] # For berth-k3s.
    volumes:
      - k3s:/var/lib/rancher/k3s
      - k3s-credentials:/etc/rancher
      - ./deploy/k3s/drivers.yaml:/var/lib/rancher/k3s/server/manifests/drivers.yaml:ro
    healthcheck:
      test:
        - CMD-SHELL
        - kubectl wait --for=condition=Ready node/k3s && kubectl -n spark get rolebinding spark
      interval: 5s
      start_period: 5m

  berth-k3s:
    <<: *berth
    profiles: [k3s]
    restart: "no" # Like k3s, whose network it needs.
    build: {context: ., dockerfile: deploy/Dockerfile, target: server}
    # The kubeconfig that k3s writes names 127.0.0.1, and pods reach this network as their node's.
    network_mode: service:k3s
    command: [serve, "--host=::", --port=8765, --ui-port=8777]
    environment:
      BERTH_ADMIN_TOKEN_FILE: /data/admin-token
      BERTH_CONFIG: /etc/berth/berth.yaml
      KUBECONFIG: /etc/rancher/k3s/k3s.yaml
    volumes:
      - berth-k3s:/data
      - k3s-credentials:/etc/rancher:ro
      - ./deploy/k3s:/etc/berth:ro # A mount of the file alone would miss an editor's rename.
    depends_on:
      k3s: {condition: service_healthy, restart: true}

networks:
  k3s:

volumes:
  berth:
  berth-k3s:
  k3s:
  k3s-credentials:
  postgres:
