"""A stand-in for a large cluster: its API server, its kubelets and the Spark drivers on it."""
