"""The errors and warnings that glassnet raises on purpose."""


class InputError(ValueError):
    """A mistake in the caller's data or arguments. The message names the cause."""


class DivergedError(InputError):
    """The loss stopped being finite during training."""


class DataWarning(UserWarning):
    """Something about the data that the user should know, though the work went on."""
