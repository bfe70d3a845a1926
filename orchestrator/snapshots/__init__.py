"""Cluster snapshots: reading one from a file, making one of a live cluster, and scrubbing it."""
