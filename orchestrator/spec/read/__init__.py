"""Readers of whole documents: Berth's job and config files, and the formats of other tools.

Those are the Spark operator's SparkApplication, Flyte's `plugins` block and Livy's batch request.
"""
