"""Asks the real kube-scheduler about seeded random clusters and pods."""
