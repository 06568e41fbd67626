"""The library's statuses as exceptions, which carry its message."""


class Error(Exception):
    """The work failed."""


class SettingError(Error, ValueError):
    """An unknown option, or a value that cannot be met."""


class InputError(Error, ValueError):
    """Data or a prior that is missing, damaged or unsupported."""


class SightlineWarning(UserWarning):
    """The result may mislead."""


def error_of(status: int, message: bytes) -> Error:
    return {1: SettingError, 2: InputError}.get(status, Error)(message.decode(errors="replace"))
