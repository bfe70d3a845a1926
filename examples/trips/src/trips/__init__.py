"""A small report on bike trips, as an example of a job with several modules."""
