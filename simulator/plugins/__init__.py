"""The plugins of kube-scheduler's default profile, one in each module.

`registry` lists them, and `base` defines what a plugin declares there.
"""
