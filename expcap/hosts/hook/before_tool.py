"""Decide whether a call may run: by the guard, then by the approved lessons' `deny` and `warn` patterns."""

from __future__ import annotations

import os
import time

from expcap.base.errors import Busy
from expcap.hosts.hook import guard
from expcap.recall.refusals import denials
from expcap.shell.tripwire import ToolCall
from expcap.store.lessons import patterns
from expcap.store.store import Store
from expcap.store.workspace import Checkout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from expcap.hosts.base import HookEvent
    from expcap.shell.syntax import Command
    from expcap.store.lessons.patterns import Denial, Patterns

_SECONDS_WITH_NO_PATTERNS = 3.0


def verdicts(event: HookEvent, root: str, seconds: float, notes: list[str]) -> Iterator[str]:
    """Yield why the call may not run, or "", each time better informed. Faults join `notes`.

    The last verdict stands, so a step that fails or never ends cannot lift what an earlier one found.
    """
    if not event.step or event.step.kind == "read":
        return
    commands = guard.commands_of(event)
    checkout = Checkout(root, os.environ)
    last_good = patterns.load(checkout, os.environ)
    known = last_good.denials if last_good else ()
    yield (refusal := _reason(known, commands, checkout))
    try:
        if objection := guard.objection(event, commands, root, os.environ):
            yield objection
            return
    except Exception as error:  # Not even a bug of ours may lift a denial.
        notes.append(f"{type(error).__name__}: {error}")
    deadline = time.monotonic() + (seconds if last_good else _SECONDS_WITH_NO_PATTERNS)
    current = _current_patterns(checkout, last_good, deadline, notes)
    if current.denials != known:
        yield (refusal := _reason(current.denials, commands, checkout))
    if refusal or not current.cautions:
        return
    step = event.step.replace(
        paths=tuple(checkout.relative(path, event.cwd) for path in event.step.paths),
        cwd=checkout.relative(event.step.cwd, event.cwd),
    )
    call = ToolCall(step, checkout.root, commands)
    if matching := [caution for caution in current.cautions if caution.is_tripped_by(call, lambda pattern: False)]:
        from expcap.hosts.hook import warning

        yield warning.give(matching, call, event, checkout, time.monotonic() + seconds, notes)


def _reason(in_force: Sequence[Denial], commands: Sequence[Command], checkout: Checkout) -> str:
    if denial := denials.refusal(in_force, commands, checkout):
        return denial.reason
    if denial := denials.suspicion(in_force, commands, checkout):
        return f"{guard.TOO_LARGE}\n{denial.reason}"
    return ""


def _current_patterns(checkout: Checkout, last_good: Patterns | None, deadline: float, notes: list[str]) -> Patterns:
    known = last_good or patterns.Patterns()
    try:
        store = Store(checkout.root, os.environ, deadline, notes)
        try:
            return denials.refresh(store, last_good)
        except Busy as error:
            from expcap.store import background

            store.warn(str(error))
            background.finish_later(store)
            return known
    except Exception as error:
        if str(error) not in notes:
            notes.append(str(error))
    return known.replace(denials=known.denials + denials.of_project_alone(checkout, os.environ, known, deadline))
