"""Runs a job as one task of a workflow engine. Nothing here imports the engine."""
