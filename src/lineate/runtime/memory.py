"""How much memory a fit may use."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from lineate.errors import InputError

_ALWAYS_AVAILABLE = 32 << 20
_budget: ContextVar[int | None] = ContextVar("budget", default=None)


def available_memory() -> int:
    """Bytes for working arrays: the caller's budget, or what the system has free."""
    budget = _budget.get()
    if budget is not None:
        return budget
    import psutil

    return psutil.virtual_memory().available


@contextmanager
def memory_budget(size: int | None) -> Iterator[None]:
    token = _budget.set(size)
    try:
        yield
    finally:
        _budget.reset(token)


def affordable_memory(wanted: float, share: float) -> float:
    """`wanted` bytes, or less if that is more than this share of the caller's budget."""
    budget = _budget.get()
    return wanted if budget is None else min(wanted, share * max(budget, _ALWAYS_AVAILABLE))


def fits_in_memory(size: float) -> bool:
    return size <= _ALWAYS_AVAILABLE or size <= available_memory()


def require_memory(size: float, purpose: str) -> None:
    """Refuse now, rather than be killed later."""
    if not fits_in_memory(size):
        raise InputError(
            f"{purpose} needs about {size / 1e6:,.0f} MB of memory, "
            f"and {available_memory() / 1e6:,.0f} MB is available."
        )
