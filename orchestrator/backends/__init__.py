"""Ways to run a plan. They share the protocol in `base`, and don't import each other."""
