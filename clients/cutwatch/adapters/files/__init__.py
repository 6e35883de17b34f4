"""Files and standard streams: a `source` that grows, and JSON `lines`."""
