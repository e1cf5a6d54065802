"""Really erase a record, with everything that was copied from it, and leave a tombstone that holds none of it."""

from __future__ import annotations

import os
from collections.abc import Sequence

from expcap.base import clock
from expcap.base.errors import FormatError
from expcap.base.types import Json
from expcap.govern import approval
from expcap.govern.authority import person, require_person
from expcap.govern.candidates import Candidate
from expcap.model import journal
from expcap.model.events import EVENT_TYPES, Activation, Decision, Delivery, Episode, Event, Feedback, Proposal, Trace
from expcap.store import files, tasks
from expcap.store.evidence.ledger import Ledger
from expcap.store.evidence.purge import purge_derived
from expcap.store.evidence.rows import tombstone_name
from expcap.store.lessons.index import Entry
from expcap.store.store import Store
from expcap.store.workspace import PROJECT_PROMPT, PROPOSALS
from expcap.text import markdown
from expcap.text.strings import digest

_LEAST_COPIED = 12  # Shorter text turns up everywhere by chance.


def forget(store: Store, target: Entry | Candidate | Event, reason: str, texts: Sequence[str] = ()) -> Json:
    """Every record that holds one of `texts` goes too."""
    require_person(store, "forget a record")
    ledger = store.ledger
    name = target.lesson.id if isinstance(target, Entry) else target.id
    subjects = () if isinstance(target, Event) else tuple(dict.fromkeys((name, *target.lesson.subjects)))
    seeds: list[Event] = [target] if isinstance(target, Event) else []
    for kind in EVENT_TYPES.values():
        seeds += ledger.about(kind, *subjects) if subjects else []
        seeds += [event for event in ledger.all(kind) if _holds(str(event.to_json()), texts)] if texts else []
    doomed, named = _copies(ledger, seeds, subjects)
    activations = [event for event in doomed.values() if isinstance(event, Activation)]
    path = approval.path_of(store, target) if isinstance(target, Entry) else _proposal_path(store, target)
    _erase_from_journals(store, {event.lesson.title for event in doomed.values() if isinstance(event, Proposal)})
    outcomes = [event for item in activations for event in _bare_outcomes(ledger, item, named, name)]
    erased = (*sorted(doomed), *map(tombstone_name, subjects))
    tombstone = Decision(id=clock.new_id("dec"), at=clock.now(), subject=tombstone_name(name), action="forget")
    ledger.append(*outcomes, tombstone.replace(reason=reason, by=person(store), erased=erased))
    if path:
        files.remove(path)
    purge_derived(store, {event.conversation for event in doomed.values() if isinstance(event, Trace)}, texts)
    return {
        "id": name,
        "erased_records": len(doomed),
        "removed_files": [path] if path else [],
        "activations": [item.id for item in activations if any(one.asset_id in named for one in item.delivered)],
        "files_to_check": _files_holding(store, [*texts, *(item for item in named if item not in subjects[1:])]),
    }


def _copies(ledger: Ledger, seeds: list[Event], subjects: tuple[str, ...]) -> tuple[dict[str, Event], set[str]]:
    """Every event that may repeat the seeds' text, and the ids of the lessons and candidates that are going."""
    doomed = {event.id: event for event in seeds}
    trace_ids = {event.id if isinstance(event, Trace) else getattr(event, "trace_id", "") for event in seeds} - {""}
    for trace in filter(None, (ledger.get(Trace, name) for name in sorted(trace_ids))):
        # A trace may also be the evidence of other lessons. Forgetting one lesson leaves their proposals be.
        proposals = [] if subjects else ledger.about(Proposal, trace.id)
        doomed |= {event.id: event for event in (trace, *ledger.about(Episode, trace.id), *proposals)}
    named = {*subjects, *(event.candidate_id for event in doomed.values() if isinstance(event, Proposal))}
    asked = {event.task[:200] for event in doomed.values() if isinstance(event, (Trace, Activation, Feedback))}
    errors = {error for event in doomed.values() if isinstance(event, Episode) for error in event.errors}
    activations = ledger.all(Activation)
    for trace in [event for event in doomed.values() if isinstance(event, Trace) and not event.host]:
        # The `auto-start` that opened a reported task may word it differently.
        starts = [item for item in activations if (item.trigger, item.conversation) == ("task", trace.conversation)]
        asked.update([item.task[:200] for item in starts if item.at < trace.at][-1:])
    for activation in activations:
        names_it = not named.isdisjoint(activation.named())
        repeats_it = len(activation.task) >= _LEAST_COPIED and activation.task[:200] in asked
        if names_it or repeats_it or errors & set(activation.errors) or activation.id in doomed:
            doomed |= {event.id: event for event in (activation, *ledger.about(Feedback, activation.id))}
    return doomed, named


def _bare_outcomes(ledger: Ledger, activation: Activation, named: set[str], target: str) -> list[Event]:
    """What an erased activation said about other lessons, with none of its text. They keep their help and harm."""
    others = [item for item in activation.delivered if item.asset_id not in named]
    name = f"act-{digest(activation.id)}"
    delivered = tuple(Delivery(asset_id=item.asset_id, route=item.route, level=item.level) for item in others)
    bare = Activation(
        id=name, at=activation.at, route=activation.route, reason="Its text was erased.", delivered=delivered
    )
    answers = [
        item.replace(id=f"fb-{digest(item.id)}", activation_id=name, summary="", task="", pooled=False)
        for item in ledger.about(Feedback, activation.id)
        if item.asset_id not in named and item.id != target
    ]
    return [bare, *answers] if others else []


def _holds(text: str, wanted: Sequence[str]) -> bool:
    lower = text.lower()
    return any(part.lower() in lower for part in wanted)


def _files_holding(store: Store, texts: Sequence[str]) -> list[str]:
    """The project's own files are a person's to edit, so they are only named."""
    root = store.workspace.root
    paths = [
        os.path.join(folder, name) for folder, _, names in os.walk(os.path.join(root, ".expcap")) for name in names
    ]
    found = []
    for path in (*paths, os.path.join(root, PROJECT_PROMPT)):
        try:
            found += [store.workspace.relative(path)] if _holds(files.read_text(path), texts) else []
        except (FormatError, OSError):
            continue
    return sorted(found)


def _erase_from_journals(store: Store, titles: set[str]) -> None:
    """Remove the journal entries that these lessons were proposed from, and the constraints that they made."""
    with store.lock("tasks"):
        for name in tasks.names(store) if titles else ():
            sections = markdown.sections(tasks.read_file(store, name, tasks.JOURNAL))
            entries = {section: entry for section in sections for entry in journal.parse(section.text)}
            doomed = {section: entry.constraint for section, entry in entries.items() if entry.lesson().title in titles}
            if doomed:
                task = tasks.read(store, name)
                kept = tuple(text for text in task.active_constraints if text not in doomed.values())
                tasks.save(store, task.replace(active_constraints=kept))
                files.remove(store.workspace.path(tasks.location(name, tasks.PROPOSED)))
                text = "\n".join(section.text for section in sections if section not in doomed)
                tasks.write_file(store, name, tasks.JOURNAL, text)


def _proposal_path(store: Store, target: Candidate | Event) -> str:
    return store.workspace.path(f"{PROPOSALS}/{target.file}") if isinstance(target, Candidate) and target.file else ""
