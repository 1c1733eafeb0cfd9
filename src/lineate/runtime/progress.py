"""Long work says what it is doing. Whether anybody shows that is the caller's business."""

from collections.abc import Callable
from contextvars import ContextVar

listener: ContextVar[Callable[[str], None] | None] = ContextVar("listener", default=None)


def announce(stage: str) -> None:
    if (tell := listener.get()) is not None:
        tell(stage)
