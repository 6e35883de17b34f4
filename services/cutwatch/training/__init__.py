"""From recordings to bundles, and from bundles to scores.

A `corpus` surveys a data set, and a `scan` finds one recording's faults and cuts. Each of
`anomaly`, `quality` and `wear` has a `trainer`, which needs the `train` extra, and a `scoring`,
which does not. Scoring gives `cases`, which `tallies` counts and `report` draws.
"""
