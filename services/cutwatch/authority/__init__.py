"""A deployment's own certificate authority.

`certificates` makes them, `vaults` keep them in folders or Kubernetes Secrets, and `upkeep` says
which are due.
"""
