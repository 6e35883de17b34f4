"""OPC UA: a `client` of PLCs, and a `server` for SCADA."""
