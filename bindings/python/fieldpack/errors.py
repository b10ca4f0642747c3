"""Exceptions. Each is also the built-in one that a caller would expect."""


class DamagedError(OSError, ValueError):
    """An input is damaged, unfinished or inconsistent."""


class OutOfRangeError(IndexError, ValueError):
    """An index or a point is outside the data."""


class UnknownNameError(KeyError):
    """There is no such variable, population or cell."""

    def __str__(self) -> str:
        return str(self.args[0])


class PackWarning(UserWarning):
    """A bound looks too coarse, or adds to an earlier one, or an attribute was left out."""
