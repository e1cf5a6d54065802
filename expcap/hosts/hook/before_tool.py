"""Decide whether a tool call may run: first by the guard, then by the approved lessons' `deny` patterns."""

from __future__ import annotations

import os
import time

from expcap.base.errors import Busy, ExpcapError
from expcap.hosts.hook import guard
from expcap.recall import denials
from expcap.shell import syntax
from expcap.store.lessons import patterns
from expcap.store.store import Store
from expcap.store.workspace import LESSONS, Checkout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from expcap.hosts.base import HookEvent
    from expcap.store.lessons.patterns import Denial, Patterns

_SECONDS_WITH_NO_PATTERNS = 3.0


def refusal(event: HookEvent, root: str, seconds: float, notes: list[str]) -> str:
    """Return why the call may not run, or "". Faults join `notes`."""
    if objection := guard.objection(event, root):
        return objection
    if not event.step or event.step.kind != "command":
        return ""
    checkout = Checkout(root, os.environ)
    in_force = _denials(checkout, seconds, notes)
    if not in_force:
        return ""
    denial = denials.refusal(in_force, syntax.parse(event.step.text), checkout)
    return denial.reason if denial else ""


def _denials(checkout: Checkout, seconds: float, notes: list[str]) -> tuple[Denial, ...]:
    last_good = patterns.load(checkout, os.environ)
    deadline = time.monotonic() + (seconds if last_good else _SECONDS_WITH_NO_PATTERNS)
    try:
        store = Store(checkout.root, os.environ, deadline, notes)
    except Exception as error:  # Not even a bug of ours may lift a denial.
        notes.append(str(error))
        return _without_settings(checkout, last_good, deadline)
    try:
        return denials.refresh(store, last_good).denials
    except Busy as error:
        from expcap.store import background

        store.warn(str(error))
        background.finish_later(store)
    except Exception as error:
        store.warn(str(error))
    return last_good.denials if last_good else ()


def _without_settings(checkout: Checkout, last_good: Patterns | None, deadline: float) -> tuple[Denial, ...]:
    """Return the last good denials and, unless a trusted ref was in use, those of the working tree."""
    from expcap.recall.compiler import compile_denials
    from expcap.store.lessons.sources import LessonFolder

    known = last_good.denials if last_good else ()
    if last_good and last_good.trusted_ref:
        return known
    try:
        return known + compile_denials([LessonFolder("project", checkout.path(LESSONS))], (), deadline)
    except (ExpcapError, OSError):
        return known
