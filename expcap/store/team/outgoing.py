"""What of an event may leave the machine. docs/teams.md states the rules."""

from __future__ import annotations

import os
import re
from functools import cache

from expcap.base.types import Json
from expcap.model.events import Activation, Decision, Delivery, Episode, Event, Feedback, Proposal, Trace, Verification
from expcap.model.lesson import CANDIDATE_PREFIX
from expcap.model.step import Step
from expcap.store import files
from expcap.store.identity import checkout_roots
from expcap.store.store import Store
from expcap.store.team.membership import Membership
from expcap.text.redact import redact_all
from expcap.text.strings import digest

# All that EXPCAP_SHARE=outcomes sends. A field that is added later stays at home until it is listed here.
_OUTCOME_FIELDS: dict[type[Event], tuple[str, ...]] = {
    Trace: ("verification_status", "result_status", "host", "system"),
    Episode: ("trace_id", "outcome"),
    Activation: ("trigger", "phase", "route", "delivered", "characters", "backend"),
    Feedback: ("activation_id", "asset_id", "wording", "signal", "source"),
    Decision: ("subject", "action", "asset_id", "wording", "erased"),
    Verification: ("asset_id", "passed", "by_agent"),
}
# A call of expcap may take a personal note as an argument, or print one.
_CALLS_EXPCAP = re.compile(r"""(?<![\w.-])expcap(?:\.py)?["']?[ \t]+[a-z-]""")
_SHORTEST_MASKED_PATH = 4  # A home such as `/` would match nearly everywhere.


class Outgoing:
    def __init__(self, store: Store, membership: Membership) -> None:
        self._store = store
        self._membership = membership
        self._ledger = store.ledger
        self._capsule_paths = _capsule_paths(store)
        self._path_mask = _PathMask(store)
        self.is_personal = cache(self._is_personal)

    def document(self, event: Event) -> Json | None:
        """Return the event as teammates get it, or None if it stays here."""
        if not self._membership.covers(event):
            return None
        shared = self._without_personal(event)
        if shared and self._store.settings.share == "outcomes":
            shared = _outcome_only(shared)
        if not shared:
            return None
        return self._path_mask.apply(redact_all(shared.document()))

    def may_name_as_helpful(self, subject: str) -> bool:
        if self.is_personal(subject):
            return False
        return any(item.pooled or self._membership.covers(item) for item in self._ledger.about(Feedback, subject))

    def _without_personal(self, event: Event) -> Event | None:
        if isinstance(event, Activation):
            return self._activation(event)
        if isinstance(event, Trace):
            return self._trace(event)
        if isinstance(event, Episode):
            return self._episode(event)
        if isinstance(event, Feedback):
            return self._feedback(event)
        if any(map(self.is_personal, event.subjects())):
            return None
        if isinstance(event, Proposal):
            return _without_transcript(event)
        return event

    def _activation(self, event: Activation) -> Activation:
        delivered = tuple(item for item in event.delivered if not self._is_personal_delivery(item))
        # What was withheld stays here: it has no bearing on health, and may be a personal note.
        shared = event.replace(delivered=delivered, withheld=(), files=self._project_files(event.files), fallback="")
        if delivered != event.delivered:
            route = delivered[0].route if delivered else "skip"
            return shared.replace(route=route, reason="", characters=0)
        if event.withheld and not delivered:
            return shared.replace(reason="")  # It tells of what was withheld.
        return shared

    def _trace(self, event: Trace) -> Event | None:
        if self._teaches_personal(event):
            return _outcome_only(event)
        steps = [step for step in event.steps if self._is_shared(step)]
        if event.conversation and self._was_shown_notes(event.conversation):
            steps = [step for step in steps if step.kind != "reply"]  # A reply may repeat a note.
        return event.replace(steps=tuple(steps), transcript="", files_changed=self._project_files(event.files_changed))

    def _episode(self, event: Episode) -> Event | None:
        trace = self._ledger.get(Trace, event.trace_id)
        if trace and self._teaches_personal(trace):
            return _outcome_only(event)
        return event.replace(
            commands=tuple(text for text in event.commands if not self._may_quote_notes(text)),
            files_changed=self._project_files(event.files_changed),
        )

    def _feedback(self, event: Feedback) -> Feedback | None:
        if self.is_personal(event.asset_id):
            return None
        activation = self._ledger.get(Activation, event.activation_id)
        if activation and "personal" in _delivered_levels(activation, event.asset_id):
            return None
        return event

    def _is_shared(self, step: Step) -> bool:
        if step.kind == "command":
            return not self._may_quote_notes(step.text)
        return self._project_files(step.paths) == step.paths

    def _may_quote_notes(self, command: str) -> bool:
        return bool(_CALLS_EXPCAP.search(command)) or any(path in command for path in self._capsule_paths)

    def _project_files(self, paths: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(filter(self._is_project_file, paths))

    def _is_project_file(self, path: str) -> bool:
        workspace = self._store.workspace
        if os.path.isabs(workspace.relative(path)) or path.startswith("~"):
            return False
        capsule = self._store.settings.capsule
        return not (capsule and files.is_inside(os.path.realpath(capsule), os.path.join(workspace.root, path)))

    def _teaches_personal(self, trace: Trace) -> bool:
        return any(proposal.lesson.level == "personal" for proposal in self._ledger.about(Proposal, trace.id))

    def _was_shown_notes(self, conversation: str) -> bool:
        for activation in self._ledger.about(Activation, conversation):
            if any(item.level == "personal" for item in activation.delivered):
                return True
        return False

    def _is_personal_delivery(self, delivery: Delivery) -> bool:
        if delivery.asset_id.startswith(CANDIDATE_PREFIX) and self.is_personal(delivery.asset_id):
            return True
        return delivery.level == "personal"

    def _is_personal(self, subject: str) -> bool:
        """Ask the index, then the evidence, and last the id's own form, since either of the first may be lost."""
        if entries := self._store.index("lessons").with_id(subject):
            return all(entry.source == "personal" for entry in entries)
        for proposal in self._ledger.about(Proposal, subject):
            if not proposal.pooled and proposal.candidate_id == subject and proposal.lesson.level == "personal":
                return True
        levels: set[str] = set()
        for activation in self._ledger.about(Activation, subject):
            levels |= _delivered_levels(activation, subject)
        if levels:
            return levels == {"personal"}
        return subject.startswith("note-")


class _PathMask:
    """Writes the user's home as `~` and each checkout as `.`, in every text of a document."""

    def __init__(self, store: Store) -> None:
        home = store.caller.user_home
        checkouts = [store.workspace.root, *checkout_roots(store.runtime).values()]
        self._stand_ins = {home: "~", os.path.realpath(home): "~", **dict.fromkeys(checkouts, ".")}
        paths = [path for path in self._stand_ins if len(path) >= _SHORTEST_MASKED_PATH]
        paths.sort(key=len, reverse=True)
        any_path = "|".join(map(re.escape, paths)) or "(?!)"  # With no path, match nothing.
        self._pattern = re.compile(rf"(?<![\w.~-])(?:{any_path})(?![\w-])")

    def apply(self, document: Json) -> Json:
        return {key: self._masked(value) for key, value in document.items()}

    def _masked(self, value: object) -> object:
        if isinstance(value, dict):
            return self.apply(value)
        if isinstance(value, list):
            return [self._masked(item) for item in value]
        if isinstance(value, str):
            return self._pattern.sub(lambda match: self._stand_ins[match[0]], value)
        return value


def _outcome_only(event: Event) -> Event | None:
    """Return the event without its words, or None if nothing would be left."""
    kind = type(event)
    if kind not in _OUTCOME_FIELDS:
        return None  # A candidate is all text.
    if isinstance(event, Activation):
        event = event.replace(delivered=tuple(item.replace(title="", match_evidence=()) for item in event.delivered))
    fields: Json = dict.fromkeys(kind.REQUIRED, "")
    for name in ("id", "at", "sequence", *_OUTCOME_FIELDS[kind]):
        fields[name] = getattr(event, name)
    return kind(**fields)


def _without_transcript(proposal: Proposal) -> Proposal:
    """Drop the pointers into a transcript, and disguise an occasion that is a transcript's path."""
    occasion = proposal.occasion
    if os.path.basename(occasion) != occasion:
        occasion = digest(occasion)
    return proposal.replace(evidence=(), occasion=occasion)


def _delivered_levels(activation: Activation, lesson_id: str) -> set[str]:
    return {item.level for item in activation.delivered if item.asset_id == lesson_id}


def _capsule_paths(store: Store) -> list[str]:
    """Return the capsule's path as a command may spell it: in full, and after the home folder."""
    capsule = store.settings.capsule
    return [path for path in (capsule, capsule.removeprefix(store.caller.user_home)) if path]
