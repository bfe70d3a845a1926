"""The plugins of kube-scheduler's default profile, one a module, under their upstream names.

`vetoes` yields each cause with the nodes that it rules out. `score` gives every node 0 to 100, or
one number if they are all alike; only the entries of feasible nodes mean anything. The two
plugins that judge each node by itself also have `score_on`, the same sum for one node.
"""
