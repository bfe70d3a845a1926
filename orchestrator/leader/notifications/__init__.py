"""The leader's task that delivers notifications from the event log."""
