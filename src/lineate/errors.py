"""The errors and warnings that lineate raises on purpose."""

from importlib import import_module
from types import ModuleType


class InputError(ValueError):
    """The data or the options cannot be used. The message says what to change."""


class DivergenceError(InputError):
    """Gradient descent moved away from the optimum because its learning rate is too high."""


class MissingExtraError(InputError, ImportError):
    """A feature needs an optional dependency that is not installed."""


class UndefinedMetricWarning(UserWarning):
    """A metric has no value on this data, such as a precision with no predicted positives."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"This needs {module}, which is not installed. "
            f'In a clone of lineate, run: pip install ".[{extra}]"'
        ) from error
