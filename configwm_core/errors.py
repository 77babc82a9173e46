"""Errors that a user can fix. Their text is shown as it is, so it names the cause and the fix."""


class InputError(ValueError):
    """A file, setting or argument cannot be used."""


class UnknownQuery(InputError):
    """A query does not pick exactly one of the objects that the model knows."""
