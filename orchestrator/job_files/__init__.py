"""Reads a job from this machine's disk, with the other files that it refers to."""
