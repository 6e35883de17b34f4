"""Orders raw blocks into whole hops, calibrates them, and marks gaps and sensor faults."""
