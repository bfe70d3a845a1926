"""Parsers of single fields: each turns what a user typed into the value that a model holds.

A parser accepts every spelling that has one meaning, and refuses the rest with a fix. It also
declares those spellings as JSON Schema, so that editors accept just what Berth does.
"""
