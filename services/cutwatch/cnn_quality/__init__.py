"""Ra, Rz and diameter classes from raw signals. Only training imports `network`, and torch."""
