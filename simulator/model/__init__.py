"""Kubernetes objects, cut down to what placement depends on, and the arrays made from them."""
