"""How the vector layer fails, and how long it may take to."""

from __future__ import annotations

import threading
import time

from expcap.base.errors import ExpcapError
from expcap.text.redact import redact
from expcap.text.strings import clip, one_line

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypeVar

    T = TypeVar("T")


class Unavailable(ExpcapError):
    """Vectors cannot be used now. Recall goes on without them."""

    def __init__(self, cause: str, cure: str) -> None:
        super().__init__(f"{clip(one_line(redact(cause)), 400)}; {cure}")


def time_left(seconds: float, deadline: float | None) -> float:
    return seconds if deadline is None else max(0.0, min(seconds, deadline - time.monotonic()))


def within(seconds: float, work: Callable[[], T]) -> T:
    """Raises TimeoutError. A socket's own timeout covers neither name look-up nor a reply that trickles in."""
    results: list[T] = []
    errors: list[Exception] = []

    def run() -> None:
        try:
            results.append(work())
        except Exception as error:
            errors.append(error)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    thread.join(seconds)
    if results:
        return results[0]
    raise errors[0] if errors else TimeoutError("timed out")
