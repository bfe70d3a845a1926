"""Pure: which events are notified, to whom, in what form, and what a receiver's answer means."""
