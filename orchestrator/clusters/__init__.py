"""Keeps the simulator's picture of the cluster current, and puts questions to it."""
