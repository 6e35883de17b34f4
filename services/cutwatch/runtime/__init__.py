"""What all services share.

- What to watch: `profile` (a kind of machine), `bundles` (trained models) and `plant` (both, loaded
  and checked against each other).
- Signal arithmetic: `layout` (hops and samples), `windows` and `network`.
- Transport: `catalog` (the services), `batches` (a service's side), `calls` and `replicas` (the
  gateway's side), and `server`.
- `telemetry` and `limits`.
"""
