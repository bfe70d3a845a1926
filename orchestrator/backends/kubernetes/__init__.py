"""What the `operator` and `direct` backends share: watching, reading and removing real pods."""
