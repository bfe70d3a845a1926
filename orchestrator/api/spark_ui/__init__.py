"""The live Spark UI: links to it on the API, and a read-only proxy on an origin of its own."""
