"""Open-loop load on a gateway.

A `workload` gives each machine its signal, the `generator` sends it on time whatever comes back,
`results` sums up a trial, and `search` finds the most machines that hold a goal. `usage` counts
what the servers spend, where they run on this host.
"""
