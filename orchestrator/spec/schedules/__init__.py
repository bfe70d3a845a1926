"""A job's `schedule`: its fields, its times, and the placeholders that tell a job its slot."""
