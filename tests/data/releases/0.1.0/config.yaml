defaults:
  env:
    WAREHOUSE_PASSWORD: a-config-secret
  image: spark:4.0.0
maxRunning: 2
namespace: etl
queues:
  nightly:
    defaults:
      executor:
        memory: 2g
retention: 3650d
