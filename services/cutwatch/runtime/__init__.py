"""What all services share.

- What to watch: `profile` (a kind of machine), `bundles` (trained models), `loaded` (both, checked
  against each other) and `plant` (the configuration file).
- Signal arithmetic: `layout` (hops and samples) and `windows`.
- Networks: `network` (from jobs to windows), and the `engines` that run them: `dense` under the
  compiled ones, `graph` for ONNX Runtime, and `torchserve`.
- A service: the `catalog` names it, and its `servicer` runs in a `replica`, which listens through
  `server` and answers `batches`.
- The gateway's side: `discovery` and `cluster` find addresses, `dialing`, `redialing` and
  `presence` connect to them, and `replicas` gives `calls` to each `link`, whose `stock` sends the
  `supplies` that they need.
- Who may call: `rights` and `tokens`.
- `telemetry` and `limits`.
"""
