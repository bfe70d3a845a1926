"""JSON Schemas of the job file and the config file, for editors."""
