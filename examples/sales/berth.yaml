namespace: berth-tutorial
defaults:
  image: spark:4.0.0
  sparkVersion: 4.0.0
  serviceAccount: spark
  sparkConf: {spark.log.level: WARN}
  podTemplate: {spec: {securityContext: {fsGroup: 185}}}
  driver: {coreRequest: 250m}
  executor: {coreRequest: 250m}
