"""Modbus TCP: a `client` of devices, and a `server` for PLCs that are clients themselves."""
