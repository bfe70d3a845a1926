"""Searches for an edit to the job or the config that improves a verdict, and proves it."""
