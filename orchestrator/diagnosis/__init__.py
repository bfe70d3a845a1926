"""Turns what pods, logs and the API server show into a cause and a remedy. It does no I/O."""
