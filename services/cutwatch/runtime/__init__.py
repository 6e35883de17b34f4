"""What all services share.

- What to watch: `profile` (a kind of machine), `bundles` (trained models) and `plant` (both, loaded
  and checked against each other).
- Signal arithmetic: `layout` (hops and samples) and `windows`.
- Networks: `network` (from jobs to windows), and the `engines` that run them: `dense` under the
  compiled ones, `graph` for ONNX Runtime, and `torchserve`.
- Transport: `catalog` (the services), `batches` (a service's side), `calls`, `replicas` and `link`
  (the gateway's side), and `server`.
- `telemetry` and `limits`.
"""
