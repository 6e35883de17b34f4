"""The only public door.

`servicer` takes calls, once `access` knows who makes them, and `forwarding` passes on those whose
machine belongs to one of the `peers`. The `site` holds the rest: the `visits` that are open, the
`machines` with their owners and listeners, and the configuration, which `reloading` keeps current.

Each stream is a `pipeline`: `intake` turns chunks into runs of hops, and `feeds` makes jobs
from the `history`. Its `judges` join their answers in `decisions`, with `quality`, `anomaly`,
`cuts` and `wear`, and try candidates in `shadow`.
"""
