"""Joins PLCs and SCADA systems to the gateway, as a `config` file says.

A protocol's folder only moves values. It offers `links`, and meets each machine at a `port`:

- In: `blocks` of samples, which a `counter` numbers and `polling` fetches, and single `tags`.
- The `assembler` lays them on one `timeline`, and the `uplink` streams that to the gateway.
- Out: the `verdict` that holds now, as plain `numbers` with their `handshakes`, or as `messages`.

`machine` holds all that for one machine, `running` runs it, and `check` tries it without writing.
`simulation` plays the other side of a config, with each protocol's `device`.
"""
