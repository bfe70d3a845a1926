"""Readers of what users write: Berth's own files, and the operator's, Flyte's and Livy's forms."""
