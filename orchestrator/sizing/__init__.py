"""Pure: what attempts used, and the sizes that follow from that."""
