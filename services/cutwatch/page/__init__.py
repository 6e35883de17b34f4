"""The page for the shop floor. It is a client of the gateway, in a process of its own.

`server` listens, `sessions` knows who is signed in, and `api` turns the browser's requests into
calls to the `gateway`, with `plots` to shrink signals. `static` is all that the browser loads.
"""
