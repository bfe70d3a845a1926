"""Takes jobs off the queue, launches them, and turns what backends observe into states."""
