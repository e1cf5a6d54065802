"""What of an event may leave the machine. docs/teams.md states the rules."""

from __future__ import annotations

import os
import re
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from expcap.base.errors import ExpcapError
from expcap.base.types import Json
from expcap.model.events import Activation, Decision, Episode, Event, Feedback, Proposal, Trace, Verification
from expcap.model.step import Step
from expcap.store import files
from expcap.text.redact import redact_all
from expcap.text.strings import digest

if TYPE_CHECKING:
    from expcap.store.store import Store

# All that EXPCAP_SHARE=outcomes sends. A field that is added later stays at home until it is listed here.
_OUTCOME_FIELDS: dict[type[Event], tuple[str, ...]] = {
    Trace: ("verification_status", "result_status", "host", "system"),
    Episode: ("trace_id", "outcome"),
    Activation: ("trigger", "phase", "route", "delivered", "characters", "backend"),
    Feedback: ("activation_id", "asset_id", "wording", "signal", "source"),
    Decision: ("subject", "action", "asset_id", "erased"),
    Verification: ("asset_id", "passed", "by_agent"),
}
# A call of expcap may take a personal note as an argument, or print one.
_CALLS_EXPCAP = re.compile(r"""(?<![\w.-])expcap(?:\.py)?["']?[ \t]+[a-z-]""")


class Outgoing:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._ledger = store.ledger
        home, capsule = store.caller.user_home, store.settings.capsule
        self._capsule = {capsule, capsule.removeprefix(home)} - {""} if capsule else set()
        self._places = {home: "~", os.path.realpath(home): "~", **dict.fromkeys(_checkouts(store), ".")}
        places = sorted((place for place in self._places if len(place) > 3), key=len, reverse=True)
        self._place = re.compile(rf"(?<![\w.~-])(?:{'|'.join(map(re.escape, places)) or '(?!)'})(?![\w-])")
        self.is_personal = lru_cache(None)(self._is_personal)

    def document(self, event: Event) -> Json | None:
        """The event as teammates get it, or nothing if it stays here."""
        shared = self._without_personal(event)
        if shared and self._store.settings.share == "outcomes":
            shared = _outcome(shared)
        return self._without_places(redact_all(shared.document())) if shared else None

    def _without_personal(self, event: Event) -> Event | None:
        if isinstance(event, Activation):
            return self._activation(event)
        if isinstance(event, Trace):
            return self._trace(event)
        if isinstance(event, Episode):
            trace = self._ledger.get(Trace, event.trace_id)
            if trace and self._teaches_personal(trace):
                return _outcome(event)
            return event.replace(
                commands=tuple(text for text in event.commands if not self._may_quote_notes(text)),
                files_changed=self._project_files(event.files_changed),
            )
        if isinstance(event, Feedback):
            return None if self.is_personal(event.asset_id) or self._answers_personal(event) else event
        if any(map(self.is_personal, event.subjects())):
            return None
        if isinstance(event, Proposal):
            occasion = event.occasion if os.path.basename(event.occasion) == event.occasion else digest(event.occasion)
            return event.replace(evidence=(), occasion=occasion)  # Both may locate a transcript.
        return event

    def _activation(self, event: Activation) -> Activation:
        """What was withheld stays here: it has no bearing on health, and may be a personal note."""
        delivered = tuple(
            item for item in event.delivered if item.level != "personal" and not self._proposed_personal(item.asset_id)
        )
        whole = delivered == event.delivered
        route_left = delivered[0].route if delivered else "skip"
        return event.replace(
            delivered=delivered,
            withheld=(),
            files=self._project_files(event.files),
            route=event.route if whole else route_left,
            reason=event.reason if whole and (delivered or not event.withheld) else "",
            characters=event.characters if whole else 0,
            fallback="",
        )

    def _trace(self, event: Trace) -> Event | None:
        if self._teaches_personal(event):
            return _outcome(event)
        shown = self._ledger.about(Activation, event.conversation) if event.conversation else []
        may_echo = any(item.level == "personal" for activation in shown for item in activation.delivered)
        steps = (step for step in event.steps if self._is_shared(step) and not (may_echo and step.kind == "reply"))
        return event.replace(steps=tuple(steps), transcript="", files_changed=self._project_files(event.files_changed))

    def _is_shared(self, step: Step) -> bool:
        if step.kind == "command":
            return not self._may_quote_notes(step.text)
        return self._project_files(step.paths) == step.paths

    def _may_quote_notes(self, command: str) -> bool:
        return bool(_CALLS_EXPCAP.search(command)) or any(path in command for path in self._capsule)

    def _project_files(self, paths: tuple[str, ...]) -> tuple[str, ...]:
        workspace, capsule = self._store.workspace, self._store.settings.capsule
        return tuple(
            path
            for path in paths
            if not (os.path.isabs(workspace.relative(path)) or path.startswith("~"))
            and not (capsule and files.is_inside(os.path.realpath(capsule), os.path.join(workspace.root, path)))
        )

    def _teaches_personal(self, trace: Trace) -> bool:
        return any(proposal.lesson.level == "personal" for proposal in self._ledger.about(Proposal, trace.id))

    def _proposed_personal(self, subject: str) -> bool:
        return subject.startswith("cand-") and self.is_personal(subject)

    def _answers_personal(self, feedback: Feedback) -> bool:
        activation = self._ledger.get(Activation, feedback.activation_id)
        delivered = activation.delivered if activation else ()
        return any(item.asset_id == feedback.asset_id and item.level == "personal" for item in delivered)

    def _is_personal(self, subject: str) -> bool:
        if entries := self._store.index("lessons").with_id(subject):
            return all(entry.source == "personal" for entry in entries)
        own = (item for item in self._ledger.about(Proposal, subject) if not item.pooled)
        if any(item.candidate_id == subject and item.lesson.level == "personal" for item in own):
            return True
        deliveries = (item for activation in self._ledger.about(Activation, subject) for item in activation.delivered)
        levels = {item.level for item in deliveries if item.asset_id == subject}
        return levels == {"personal"} if levels else subject.startswith("note-")

    def _without_places(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._without_places(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._without_places(item) for item in value]
        return self._place.sub(lambda found: self._places[found[0]], value) if isinstance(value, str) else value


def _outcome(event: Event) -> Event | None:
    kind = type(event)
    if kind not in _OUTCOME_FIELDS:
        return None  # A candidate is all text.
    if isinstance(event, Activation):
        event = event.replace(delivered=tuple(item.replace(title="", match_evidence=()) for item in event.delivered))
    kept = {name: getattr(event, name) for name in ("id", "at", "sequence", *_OUTCOME_FIELDS[kind])}
    return kind(**{**dict.fromkeys(kind.REQUIRED, ""), **kept})


def _checkouts(store: Store) -> list[str]:
    """Every worktree and clone whose evidence is in this runtime root."""
    roots = [store.workspace.root]
    folder = os.path.join(store.runtime, "checkouts")
    for name in files.names(folder, ".json"):
        try:
            roots.append(str(files.read_document(os.path.join(folder, name), "checkout").get("root", "")))
        except ExpcapError as error:
            store.warn(f"skipped {error}")
    return roots
