"""Placing a whole Spark job: a driver, and then its executors."""
