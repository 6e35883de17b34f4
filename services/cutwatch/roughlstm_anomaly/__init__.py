"""Anomaly scores for each vibration axis. Only training imports `network`, and torch."""
