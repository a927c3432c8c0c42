"""Running requests from a command: where they run, and following them to their results."""
