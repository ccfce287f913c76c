"""Refusals that a user can act on. Each message names the cause and the fix."""


class RimsightError(Exception):
    """The command line prints the message alone, and exits with status 2."""


class PictureError(RimsightError):
    """A picture cannot be read."""


class TableError(RimsightError):
    """A table cannot be read, or is ambiguous."""


class DataError(RimsightError):
    """A folder of pictures cannot be used as it is."""


class ModelError(RimsightError):
    """A model file is damaged, or cannot run here."""


class ProviderError(RimsightError):
    """The execution provider that was asked for is not available."""


class ConfigError(RimsightError):
    """A setting is unknown or has a bad value."""


class JournalError(RimsightError):
    """A station's journal cannot be opened, read or written."""


class BrokerError(RimsightError):
    """The MQTT broker cannot be reached, or refuses."""


class CameraError(RimsightError):
    """A camera cannot be opened, or gives no new frame."""


class UpdateError(RimsightError):
    """A signed model or an order is refused."""


class DownloadError(RimsightError):
    """A model cannot be fetched now, but may be later."""


def missing_extra(user: str, extra: str) -> ConfigError:
    return ConfigError(
        f"{user} needs the extra {extra}. Install a bundle made with --extras {extra}, "
        f'or in a clone run: pip install ".[{extra}]"'
    )
