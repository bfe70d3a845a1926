main: job.py
args: ["{{ ds }}", "{{ dag.folder }}"]
