"""A decorator for the many classes that only hold some fields."""

from dataclasses import dataclass, field
from typing import TypeVar, dataclass_transform

Instance = TypeVar("Instance")


@dataclass_transform(eq_default=False, frozen_default=True, field_specifiers=(field,))
def frozen(cls: type[Instance]) -> type[Instance]:
    """A dataclass that compares by identity, and that mypy rather than Python keeps unchanged.

    `dataclass(frozen=True)` compiles six methods for each class, which would be half of the time
    that lineate's modules take to import. It also makes instances slow to create.
    """
    return dataclass(eq=False, repr=False)(cls)
