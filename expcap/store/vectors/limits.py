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

_MAX_CAUSE = 400


class Unavailable(ExpcapError):
    """Vectors cannot be used now. Recall goes on without them."""

    def __init__(self, cause: str, cure: str) -> None:
        super().__init__(f"{clip(one_line(redact(cause)), _MAX_CAUSE)}; {cure}")


def time_left(seconds: float, deadline: float | None) -> float:
    """Return `seconds`, or as many of them as remain before the deadline."""
    if deadline is None:
        return seconds
    return max(0.0, min(seconds, deadline - time.monotonic()))


def within(seconds: float, work: Callable[[], T]) -> T:
    """Return what `work` gives, or raise TimeoutError.

    A socket's own timeout covers neither name look-up nor a reply that trickles in.
    """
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
    if errors:
        raise errors[0]
    raise TimeoutError("timed out")
