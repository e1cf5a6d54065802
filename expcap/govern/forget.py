"""Really erase a record, with everything that was copied from it, and leave a tombstone that holds none of it."""

from __future__ import annotations

from expcap.govern import approval
from expcap.govern.authority import person, require_person
from expcap.govern.candidates import Candidate
from expcap.model import clock, journal, markdown
from expcap.model.events import EVENT_TYPES, Activation, Decision, Episode, Event, Feedback, Proposal, Trace
from expcap.model.record import Json
from expcap.store import files, tasks
from expcap.store.index import Entry
from expcap.store.ledger import Ledger, tombstone_name
from expcap.store.purge import purge_derived
from expcap.store.store import Store
from expcap.store.workspace import PROPOSALS

_LEAST_COPIED = 12  # Shorter text turns up everywhere by chance.


def forget(store: Store, target: Entry | Candidate | Event, reason: str, lessons_from: list[Entry]) -> Json:
    """`lessons_from` are the approved lessons that came from `target`, whose files only their own id erases."""
    require_person(store, "forget a record")
    ledger = store.ledger
    name = target.lesson.id if isinstance(target, Entry) else target.id
    subjects = () if isinstance(target, Event) else tuple(dict.fromkeys((name, *target.lesson.subjects)))
    seeds = (
        [target]
        if isinstance(target, Event)
        else [item for kind in EVENT_TYPES.values() for item in ledger.about(kind, *subjects)]
    )
    doomed, reached = _copies(ledger, seeds, subjects)
    path = approval.path_of(store, target) if isinstance(target, Entry) else _proposal_path(store, target)
    proposed = [event.lesson for name in doomed if (event := ledger.get(Proposal, name))]
    _erase_from_journals(store, {lesson.title for lesson in proposed})
    erased = (*doomed, *map(tombstone_name, subjects))
    tombstone = Decision(id=clock.new_id("dec"), at=clock.now(), subject=tombstone_name(name), action="forget")
    ledger.append(tombstone.replace(reason=reason, by=person(store), erased=erased))
    if path:
        files.remove(path)
    purge_derived(store)
    return {
        "id": name,
        "erased_records": len(doomed),
        "removed_files": [path] if path else [],
        "activations": reached,
        "lessons_to_check": [entry.lesson.id for entry in lessons_from if entry.lesson.id != name],
    }


def derived_candidates(ledger: Ledger, event: Event) -> list[str]:
    trace_id = event.trace_id if isinstance(event, (Episode, Proposal)) else event.id
    proposals = [*ledger.about(Proposal, trace_id), *([event] if isinstance(event, Proposal) else [])]
    return [proposal.candidate_id for proposal in proposals]


def _copies(ledger: Ledger, seeds: list[Event], subjects: tuple[str, ...]) -> tuple[list[str], list[str]]:
    """The ids of every event that may repeat the seeds' text, and of the activations that delivered it."""
    doomed = {event.id: event for event in seeds}
    trace_ids = {event.id if isinstance(event, Trace) else getattr(event, "trace_id", "") for event in seeds} - {""}
    traces = [trace for name in sorted(trace_ids) if (trace := ledger.get(Trace, name))]
    for trace in traces:
        # A trace may also be the evidence of other lessons. Forgetting one lesson leaves their proposals be.
        proposals = [] if subjects else ledger.about(Proposal, trace.id)
        doomed |= {event.id: event for event in (trace, *ledger.about(Episode, trace.id), *proposals)}
    named = {*subjects, *(event.candidate_id for event in doomed.values() if isinstance(event, Proposal))}
    tasks = {event.task[:200] for event in doomed.values() if isinstance(event, (Trace, Activation, Feedback))}
    errors = {error for event in doomed.values() if isinstance(event, Episode) for error in event.errors}
    reached = []
    for activation in ledger.all(Activation):
        delivered = any(item.asset_id in named for item in activation.delivered)
        repeats = (len(activation.task) >= _LEAST_COPIED and activation.task[:200] in tasks) or errors & set(
            activation.errors
        )
        if (
            delivered
            or repeats
            or activation.id in doomed
            or any(item.asset_id in named for item in activation.withheld)
        ):
            answers = [
                item
                for item in ledger.about(Feedback, activation.id)
                if repeats or item.asset_id in named or activation.id in doomed
            ]
            doomed |= {event.id: event for event in (activation, *answers)}
        reached += [activation.id] if delivered else []
    return sorted(doomed), reached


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
