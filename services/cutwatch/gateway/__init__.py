"""The only public door.

`servicer` takes calls, once `access` knows who makes them, and `forwarding` passes on those whose
machine belongs to one of the `peers`. The `site` holds the rest: the `visits` that are open, the
`machines` with their owners and listeners, and the configuration, which `reloading` keeps current.

Each stream is a `pipeline`: `intake` turns chunks into runs of hops, and `feeds` makes jobs
from the `history`. Its `judges` join their answers in `decisions`, with `quality`, `anomaly`,
`cuts` and `wear`, and try candidates in `shadow`.

A machine's `logbook` holds its `facts`: tools, arming, what was `observed`, and `alarms`. Those
come from `evidence` within a `budget`, from `cut_warnings` within `tolerances`, and from its
`heartbeat`. The `flight_recorder` keeps their signal, and `escalation` posts the unacknowledged.
`floor_servicer` takes people's calls: `machine_states`, `commands`, `labelling` and the history.
"""
