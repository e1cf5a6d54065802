"""When did a lesson come into force? An approval here says. For any other, the earliest sign of it stands in."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from expcap.base import clock
from expcap.model.events import Decision
from expcap.model.lesson import CANDIDATE_PREFIX
from expcap.store.evidence import tally
from expcap.store.lessons.index import Entry
from expcap.store.store import Store
from expcap.store.workspace import LESSONS

ArrivalSign = Literal["approval", "commit", "delivery", "file"]
_EPOCH = "1970-01-01T00:00:00.000000Z"


class Arrival(NamedTuple):
    at: str
    sign: ArrivalSign


class Arrivals:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._approved: dict[str, str] = {}
        for decision in reversed(store.ledger.all(Decision)):
            if decision.action == "approve":
                self._approved.update(dict.fromkeys(decision.subjects(), decision.at))

    def of(self, entry: Entry, deliveries: Sequence[tally.Delivered]) -> Arrival:
        lesson = entry.lesson
        if approvals := [self._approved[name] for name in lesson.subjects if name in self._approved]:
            return Arrival(min(approvals), "approval")
        signs = [Arrival(self._written(entry), "file")]
        if entry.source == "project":
            own_files = {entry.file, *(f"{name}.md" for name in lesson.subjects)}  # With those merged into it.
            signs += [Arrival(self._committed[file], "commit") for file in own_files if file in self._committed]
        signs += [Arrival(item.at, "delivery") for item in deliveries if not item.asset_id.startswith(CANDIDATE_PREFIX)]
        return min(signs)

    def _written(self, entry: Entry) -> str:
        path = os.path.join(self._store.workspace.root, self._store.lessons.locate(entry))
        try:
            return min(clock.now(), clock.shifted(_EPOCH, seconds=os.path.getmtime(path)))
        except (OSError, OverflowError):
            return clock.now()

    @cached_property
    def _committed(self) -> dict[str, str]:
        """When each lesson file reached this branch, under whatever name."""
        workspace = self._store.workspace
        if not workspace.repository:
            return {}
        folder = workspace.repository.relative(workspace.path(LESSONS))
        log = workspace.repository.text(
            *("log", "--first-parent", "-m", "--reverse", "--find-renames", "--diff-filter=AR", "--name-status", "-z"),
            *("--no-show-signature", "--format=%ct", workspace.trusted_commit or "HEAD", "--", f":(literal){folder}"),
        )
        added: dict[str, str] = {}
        at = ""
        fields = iter(log.split("\0"))
        for field in map(str.strip, fields):
            if field.isdecimal():
                # Git drops the fraction of a second, and what came just before the commit must stay before it.
                at = clock.shifted(_EPOCH, seconds=min(int(field) + 1, 2**35))
            elif field.startswith(("A", "R")):
                first_name = next(fields, "")
                name = next(fields, "") if field.startswith("R") else first_name
                added.setdefault(name, added.get(first_name, at))
        return {name.removeprefix(f"{folder}/"): at for name, at in added.items()}
