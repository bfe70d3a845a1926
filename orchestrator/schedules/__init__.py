"""Pure: what is stored of a schedule, how edits change it, and what becomes of each slot."""
