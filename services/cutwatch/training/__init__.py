"""Trains bundles, and judges recordings with them.

`offline` and `verdicts` need no torch. The trainers (`anomaly`, `quality`, `wear`) read a `corpus`,
keep whole recordings out through `splits`, and score with the code that serves.
"""
