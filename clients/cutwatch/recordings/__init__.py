"""Recordings in files, and data sets: folders of them with a `labels.csv`."""
