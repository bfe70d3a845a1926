"""The cluster's policies: LimitRanges, quotas, PriorityClasses and PodDisruptionBudgets."""
