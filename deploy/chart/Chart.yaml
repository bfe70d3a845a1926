apiVersion: v2
name: berth
description: Runs Spark jobs on Kubernetes, and never leaves one in limbo
type: application
version: 0.1.0
appVersion: 0.1.0
keywords: [spark, batch, scheduling]
