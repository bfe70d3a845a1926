"""Runs a plan as a Kubeflow SparkApplication."""
