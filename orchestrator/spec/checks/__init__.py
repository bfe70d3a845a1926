"""Finds the values that are well typed, but that Spark or Kubernetes would refuse or ignore.

These checks run as a file is read, and are no part of the models. So a rule can be added here
without making a stored job unreadable.
"""
