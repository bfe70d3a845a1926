main: local:///job.py
retrys: {{ misspelt if ti.try_number == 1 else 2 }}
