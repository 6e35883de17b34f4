from cutwatch.client.errors import CutwatchError


class RecordingError(CutwatchError):
    """A recording or a data set cannot be used."""


class FormatError(Exception):
    """What is wrong with a file, in words that follow its name."""
