class Error(Exception):
    """The base of everything that infeed raises for a cause outside its own code."""

    __module__ = "infeed"


class ConfigError(Error, ValueError):
    """An argument that cannot work. The message shows the value given and what would work."""

    __module__ = "infeed"


class NeedsPython(ConfigError):
    """Native code has met a format or a tokenizer that this package reads for it."""


class MissingExtra(ConfigError, ImportError):
    """A package that infeed imports on use is not installed."""


class DataError(Error):
    """Bytes that are not what they should be. The message names the file, record and cause."""

    __module__ = "infeed"


class StorageError(Error, OSError):
    """Bytes that could not be read at all. `on_error="skip"` never covers this."""

    __module__ = "infeed"
