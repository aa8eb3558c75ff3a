"""Failures that the user can act on. They are shown as a message, never as a traceback."""


class VovError(Exception):
    exit_status = 1

    def __init__(self, message: str, setting: str | None = None) -> None:
        """`setting` names what the user can change. The command shows its flag, and Dagster its name."""
        super().__init__(message)
        self.setting = setting


class DataError(VovError):
    """A jobs file or a stored table is wrong."""


class UnreachableError(VovError):
    """A file or folder cannot be read just now, which says nothing about its content."""


class OutageError(UnreachableError):
    """The store's server is down. A run waits for it."""


class SettingsError(VovError):
    """A setting or an argument is wrong."""

    exit_status = 2


def explain(error: VovError | OSError) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error)
