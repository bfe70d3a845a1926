"""What `berth spark-submit` makes of a command line: `grammar`, then `arguments`, then `jobs`."""
