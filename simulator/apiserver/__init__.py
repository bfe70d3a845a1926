"""What the API server does to a pod before any scheduler sees it: LimitRanges and quotas."""
