"""The tutorial's ETL job: raw orders in, spending by pseudonymised customer out."""
