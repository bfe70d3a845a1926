"""What adds nodes: declared pools, node groups and Karpenter, each a `provider.Provider`."""
