"""Karpenter: which NodePool and which instance types would serve a pod, or why none can."""
