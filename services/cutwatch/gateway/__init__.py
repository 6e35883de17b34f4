"""The only public door.

`servicer` takes calls, and `machines` knows who is streaming and who is listening. Each stream is a
`pipeline`: `intake` turns chunks into runs of hops, `feeds` makes the services' jobs from the
`history`, and `decisions` joins their answers with `quality`, `anomaly`, `cuts` and `wear`.
"""
