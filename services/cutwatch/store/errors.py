from cutwatch.client.errors import CutwatchError


class StoreError(CutwatchError):
    """The store cannot be used now."""


class UnfitStoreError(StoreError):
    """It is damaged, newer, or not ours. Waiting does not help, and nothing is written to it."""


class UnfitEntryError(StoreError):
    """The database will never take this value."""
