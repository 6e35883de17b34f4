"""The report of `evaluate`, and the plot of `inspect`."""
