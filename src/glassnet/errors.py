"""The errors and warnings that glassnet raises on purpose."""

import importlib


class InputError(ValueError):
    """A mistake in the caller's data or arguments. The message names the cause."""


class DivergedError(InputError):
    """The loss stopped being finite during training."""


class DataWarning(UserWarning):
    """Something about the data that the user should know, though the work went on."""


class MissingExtraError(InputError, ImportError):
    """A feature needs a library that is installed only on request."""


def require_extra(module: str, extra: str, feature: str) -> None:
    """Import `module`, or say how to install the extra that brings it."""
    try:
        importlib.import_module(module)
    except ImportError as error:
        message = f'{feature} needs the "{extra}" extra. In the glassnet checkout, run: pip install ".[{extra}]"'
        raise MissingExtraError(message) from error
