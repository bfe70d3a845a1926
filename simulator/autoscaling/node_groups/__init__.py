"""cluster-autoscaler's node groups: its status gives their sizes, and their nodes their shapes."""
