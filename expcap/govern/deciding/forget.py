"""Really erase a record, with everything that was copied from it, and leave a tombstone that holds none of it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TypedDict, Union

from expcap.base import clock
from expcap.base.errors import UsageError
from expcap.govern import lookup
from expcap.govern.authority import person, require_person
from expcap.govern.candidates import Candidate, proposal_path
from expcap.govern.deciding import rulings
from expcap.model import journal
from expcap.model.events import (
    EVENT_TYPES,
    Activation,
    Decision,
    Episode,
    Event,
    Feedback,
    Proposal,
    Trace,
)
from expcap.model.lesson import CANDIDATE_PREFIX
from expcap.store import background, files, tasks, team
from expcap.store.evidence import purge
from expcap.store.evidence.forgotten import Forgotten, Phrase
from expcap.store.evidence.ledger import Ledger
from expcap.store.evidence.rows import is_tombstone, tombstone_name
from expcap.store.lessons.index import Entry
from expcap.store.store import Store
from expcap.store.team.membership import Membership
from expcap.store.team.progress import pools_sent_to
from expcap.store.vectors import state as vector_state
from expcap.text import markdown
from expcap.text.strings import digest

Target = Union[Entry, Candidate, Event]

_SHORTEST_TEXT = 4  # Bytes, so that a name of two Chinese characters will do.
_LEAST_COPIED = 12  # Shorter text turns up everywhere by chance.
_COMPARED = 200  # Characters of a task. Records cut it at different lengths beyond this.


class ErasedRecord(TypedDict):
    id: str
    format: str
    at: str


class ForgetResult(TypedDict):
    id: str
    dry_run: bool
    erased_records: int
    records: list[ErasedRecord]
    removed_files: list[str]
    activations: list[str]  # Those that delivered what is forgotten.
    files_to_check: list[str]


class Erasure:
    """What `forget` would erase. Nothing changes until `carry_out`."""

    def __init__(self, store: Store, prefix: str, containing: Sequence[str] = ()) -> None:
        require_person(store, "forget a record")
        self._store = store
        self._target = lookup.find(store, prefix)
        self._id = self._target.lesson.id if isinstance(self._target, Entry) else self._target.id
        self._texts = _forgotten_texts(containing)
        self._path = _file_of(store, self._target)
        own_ids = _subjects(self._target)
        lost_ids = _lost_ids(store, self._texts)
        self._subjects = (*own_ids, *lost_ids)  # The lessons and candidates that go, with all that is said of them.
        self._copies = _copies(store.ledger, self._target, own_ids)
        self._quoted = _quoted_ids(own_ids, self._copies.values())
        self._named = self._quoted.difference(own_ids[1:])
        self._events = self._copies | _holding(store.ledger, self._texts, lost_ids)

    def preview(self) -> ForgetResult:
        events = sorted(self._events.values(), key=lambda event: event.sequence)
        activations = [event for event in events if isinstance(event, Activation)]
        return {
            "id": self._id,
            "dry_run": True,
            "erased_records": len(events),
            "records": [{"id": event.id, "format": event.KIND, "at": event.at} for event in events],
            "removed_files": [self._path] if self._path else [],
            "activations": [item.id for item in activations if self._quoted.intersection(item.subjects())],
            "files_to_check": purge.files_holding(
                self._store, self._texts, self._named, self._events.keys(), self._path
            ),
        }

    def carry_out(self, reason: str) -> ForgetResult:
        store = self._store
        kept_out = Forgotten(phrases=self._texts.phrases + _prompt_of(self._target).phrases)
        if kept_out.phrases:
            store.ledger.evidence.keep_out(kept_out)  # First, so that no hook stores them again meanwhile.
            self._events |= _holding(store.ledger, self._texts, ())
        _erase_from_journals(store, {item.lesson.title for item in self._events.values() if isinstance(item, Proposal)})
        store.ledger.append(*self._survivors(), self._tombstone(reason))
        if isinstance(self._target, Entry):
            rulings.stop_here(store, self._target, "retired")
        if self._path:
            files.remove(self._path)
        conversations = {event.conversation for event in self._copies.values() if isinstance(event, Trace)}
        emptied = [name for name in self._quoted if _is_empty_candidate(store.ledger, name)]
        purge.purge_derived(store, conversations, kept_out, {*self._subjects, *emptied})
        _tell_team(store)
        if isinstance(self._target, Entry):
            _prune_vectors(store)
        return {**self.preview(), "dry_run": False}

    def _tombstone(self, reason: str) -> Decision:
        return Decision(
            id=clock.new_id("dec"),
            at=clock.now(),
            subject=tombstone_name(self._id),
            action="forget",
            reason=reason,
            by=person(self._store),
            erased=(*sorted(self._events), *map(tombstone_name, self._subjects)),
        )

    def _survivors(self) -> list[Event]:
        """Return the erased verdicts and rulings on other lessons, without the text, under new ids."""
        survivors = []
        for event in self._events.values():
            if event.id != self._id and (bare := self._without_text(event)):
                # A teammate's record is erased for them too, so its copy has to be this machine's to share.
                is_pooled = event.pooled and not isinstance(event, (Activation, Feedback))
                survivors.append(bare.replace(id=_survivor_id(event.id), pooled=is_pooled))
        return survivors

    def _without_text(self, event: Event) -> Event | None:
        if isinstance(event, Activation):
            return _bare_activation(event, self._subjects)
        if isinstance(event, (Trace, Episode, Proposal)) or set(self._subjects).intersection(event.subjects()):
            return None
        if isinstance(event, Feedback) and event.activation_id in self._events:
            summary = "" if event.id in self._copies else event.summary
            event = event.replace(activation_id=_survivor_id(event.activation_id), task="", summary=summary)
        return self._texts.scrub_record(event)


def _tell_team(store: Store) -> None:
    """Send the tombstone, or say that the team's store keeps what an unjoined project once sent."""
    background.sync_soon(store)
    if pools_sent_to(store.runtime, store.warn) and not (team.is_configured(store) and _is_joined(store)):
        store.warn(
            "this project has sent records to a team's store and is not joined to it now, so copies remain there; "
            "`expcap sync` joins and erases them, and `expcap sync --leave` removes all that it sent"
        )


def _is_joined(store: Store) -> bool:
    return not Membership(store).obstacle()


def _prune_vectors(store: Store) -> None:
    """An index outside the runtime root would keep the lesson's row until its next sync, so start one."""
    settings = store.settings
    if not settings.retrieval_index_uri:
        return
    saved = vector_state.read(store)
    if saved.synced_at or settings.retrieval_backend not in ("", "sqlite"):
        options = ["--include-shared"] if saved.include_shared else []
        background.start(store, "sync-milvus", *options)


def _subjects(target: Target) -> tuple[str, ...]:
    """Return every id that a lesson or a candidate goes by, its own first."""
    if isinstance(target, Event):
        return ()
    own = target.lesson.id if isinstance(target, Entry) else target.id
    return tuple(dict.fromkeys((own, *target.lesson.subjects)))


def _forgotten_texts(containing: Sequence[str]) -> Forgotten:
    for text in containing:
        if len(text.strip().encode(errors="replace")) < _SHORTEST_TEXT or not Phrase.of(text):
            raise UsageError(
                f"--containing needs a word, and at least {_SHORTEST_TEXT} characters, "
                "or it would erase nearly everything"
            )
    return Forgotten.of(containing)


def _prompt_of(target: Target) -> Forgotten:
    """Return an activation's prompt. An open turn has no trace to erase yet, so it would be read back at the stop."""
    if isinstance(target, Activation) and target.trigger == "prompt" and len(target.task) >= _LEAST_COPIED:
        return Forgotten.of([target.task]).only_in(target.conversation)
    return Forgotten()


def _lost_ids(store: Store, texts: Forgotten) -> list[str]:
    """Return the ids of deleted lessons that hold one of the texts, as an id made from a title may."""
    if not texts.phrases:
        return []
    ledger = store.ledger
    ids = {*ledger.revisions(), *(name for activation in ledger.all(Activation) for name in activation.named())}
    holding = [name for name in sorted(ids) if texts.is_in(name.removeprefix(CANDIDATE_PREFIX))]
    return [name for name in holding if not store.lessons.get(name)]


def _file_of(store: Store, target: Target) -> str:
    if isinstance(target, Entry):
        return rulings.path_of(store, target)
    if isinstance(target, Candidate) and target.file:
        return proposal_path(store, target.file)
    return ""


def _by_id(events: Iterable[Event]) -> dict[str, Event]:
    return {event.id: event for event in events if not is_tombstone(event)}


def _holding(ledger: Ledger, texts: Forgotten, lost_ids: Sequence[str]) -> dict[str, Event]:
    """Return the events that hold one of the texts, with those that cannot stand without them."""
    if not texts.phrases:
        return {}
    found = []
    for kind in EVENT_TYPES.values():
        for event in ledger.all(kind):
            named = event.named() if isinstance(event, Activation) else event.subjects()
            if texts.is_in_record(event) or set(lost_ids).intersection(named):
                found += _with_dependants(ledger, event)
    return _by_id(found)


def _with_dependants(ledger: Ledger, event: Event) -> list[Event]:
    if isinstance(event, Trace):
        return [event, *ledger.about(Episode, event.id)]
    if isinstance(event, Activation):
        return [event, *ledger.about(Feedback, event.id)]
    return [event]


def _copies(ledger: Ledger, target: Target, subjects: tuple[str, ...]) -> dict[str, Event]:
    """Return the target's events, and every event that may repeat their text."""
    if isinstance(target, Event):
        found = [target, *_traces_of_prompt(ledger, target)]
    else:
        found = [event for kind in EVENT_TYPES.values() for event in ledger.about(kind, *subjects)]
    for trace in _traces_behind(ledger, found):
        found += _with_dependants(ledger, trace)
        # A trace may also be the evidence of other lessons. Forgetting one lesson leaves their proposals be.
        if not subjects:
            found += ledger.about(Proposal, trace.id)
    for activation in _activations_repeating(ledger, found, _quoted_ids(subjects, found)):
        found += _with_dependants(ledger, activation)
    return _by_id(found)


def _quoted_ids(subjects: Sequence[str], events: Iterable[Event]) -> set[str]:
    """Return the ids of the lessons and candidates whose text may have come from these events."""
    return {*subjects, *(event.candidate_id for event in events if isinstance(event, Proposal))}


def _is_empty_candidate(ledger: Ledger, name: str) -> bool:
    return name.startswith(CANDIDATE_PREFIX) and not ledger.count(Proposal, name)


def _traces_of_prompt(ledger: Ledger, event: Event) -> list[Trace]:
    if not (isinstance(event, Activation) and event.conversation):
        return []
    return list(filter(_prompt_of(event).is_in_record, ledger.about(Trace, event.conversation)))


def _traces_behind(ledger: Ledger, events: Sequence[Event]) -> list[Trace]:
    ids = {event.id for event in events if isinstance(event, Trace)}
    ids |= {event.trace_id for event in events if isinstance(event, (Episode, Proposal))}
    return [trace for trace_id in sorted(ids) if (trace := ledger.get(Trace, trace_id))]


def _activations_repeating(ledger: Ledger, events: Sequence[Event], quoted: set[str]) -> list[Activation]:
    activations = ledger.all(Activation)
    ids = {event.id for event in events}
    asked = _tasks_asked(events, activations)
    errors = {error for event in events if isinstance(event, Episode) for error in event.errors}
    return [
        item
        for item in activations
        if item.id in ids or item.task[:_COMPARED] in asked or quoted & set(item.named()) or errors & set(item.errors)
    ]


def _tasks_asked(events: Sequence[Event], activations: Sequence[Activation]) -> set[str]:
    asked = []
    for event in events:
        if isinstance(event, (Trace, Activation, Feedback)):
            asked.append(event.task)
        if isinstance(event, Trace) and not event.host:
            asked += _opening_task(event, activations)
    return {task[:_COMPARED] for task in asked if len(task) >= _LEAST_COPIED}


def _opening_task(trace: Trace, activations: Sequence[Activation]) -> list[str]:
    """Return the words of the `auto-start` that opened a reported task, which may differ from the report's."""
    earlier = [item for item in activations if item.trigger == "task" and item.sequence < trace.sequence]
    return [item.task for item in earlier if item.conversation == trace.conversation][-1:]


def _bare_activation(activation: Activation, gone: Sequence[str]) -> Activation | None:
    """Return what it says about other lessons, with none of its text, so that they keep their help and harm."""
    others = [item.replace(title="", match_evidence=()) for item in activation.delivered if item.asset_id not in gone]
    if not others:
        return None
    return Activation(
        id=activation.id,
        at=activation.at,
        sequence=activation.sequence,
        conversation=activation.conversation,
        checkout=activation.checkout,
        route=activation.route,
        reason="Its text was erased.",
        delivered=tuple(others),
    )


def _survivor_id(event_id: str) -> str:
    return f"{event_id.partition('-')[0][:4]}-{digest(event_id)}"


def _erase_from_journals(store: Store, titles: set[str]) -> None:
    """Remove the journal entries that these lessons were proposed from, and the constraints that they made."""
    if not titles:
        return
    with store.lock("tasks"):
        for task_id in tasks.names(store):
            _erase_from_journal(store, task_id, titles)


def _erase_from_journal(store: Store, task_id: str, titles: set[str]) -> None:
    kept = []
    constraints = []
    for section in markdown.sections(tasks.read_file(store, task_id, tasks.JOURNAL)):
        erased = [entry.constraint for entry in journal.parse(section.text) if entry.lesson().title in titles]
        constraints += erased
        if not erased:
            kept.append(section.text)
    if not constraints:
        return
    task = tasks.read(store, task_id)
    remaining = tuple(text for text in task.active_constraints if text not in constraints)
    tasks.save(store, task.replace(active_constraints=remaining))
    files.remove(store.workspace.path(tasks.location(task_id, tasks.PROPOSED)))
    tasks.write_file(store, task_id, tasks.JOURNAL, "\n".join(kept))
