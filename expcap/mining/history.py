"""The fold from stored traces to proposals. One conversation at a time gives the same as all at once."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence

from expcap.mining import coverage, inputs
from expcap.mining.discovery import Discovery, Place
from expcap.mining.findings import findings
from expcap.mining.notes import Notes, discoveries_in, take_notes, traps_in
from expcap.mining.traps.cures import AGREEMENT
from expcap.mining.traps.portable import fit_to_share, without_home
from expcap.model.events import Episode, Pointer, Proposal, Trace
from expcap.model.lesson import candidate_id_for
from expcap.store.evidence import mined
from expcap.store.store import Store
from expcap.text.strings import digest

_MOST_POINTERS = 5  # For each conversation.
_MOST_ALIASES = 10


def stored_notes(store: Store) -> list[Notes]:
    """Return the notes on every stored conversation, taking those that are missing or out of date."""
    kept = mined.notes(store.ledger)
    stamps = _stamps(store, mined.conversations(store.ledger))
    current = {name: kept[name][1] for name in stamps if name in kept and kept[name][0] == stamps[name]}
    new = keep_notes_on(store, [name for name in stamps if name not in current])
    return [*(Notes.from_json(json.loads(body)) for body in current.values()), *new]


def keep_notes_on(store: Store, conversations: Sequence[str]) -> list[Notes]:
    ledger = store.ledger
    stamps = _stamps(store, mined.conversations(ledger, conversations))
    taken = {name: notes_on(store, ledger.about(Trace, name)) for name in stamps}
    mined.keep_notes(ledger, {name: (stamps[name], notes.to_json(sparse=True)) for name, notes in taken.items()})
    return list(taken.values())


def _stamps(store: Store, of_traces: Mapping[str, str]) -> dict[str, str]:
    of_rules = inputs.rules_stamp(store)
    return {name: f"{stamp} {of_rules}" for name, stamp in of_traces.items()}


def notes_on(store: Store, traces: Sequence[Trace]) -> Notes:
    return take_notes(traces, well_known=store.settings.well_known_traps == "on")


def proposals(store: Store, history: Sequence[Notes]) -> tuple[list[Proposal], list[str]]:
    """Return a proposal for each conversation behind each discovery that the project does not know already.

    Also return the ids of the recurring traps that have no cure and no lesson.
    """
    known = coverage.Known(store)
    traps = traps_in(history)
    found: list[Proposal] = []
    for discovery in discoveries_in(history, traps):
        if candidate_id := known.candidate_id(discovery):
            found += sightings(discovery, candidate_id)
    recurring = findings([trap for trap in traps if trap.conversations >= AGREEMENT], known)
    return found, [item.id for item in recurring if item.likelihood == "trap" and not (item.discovery or item.lesson)]


def sightings(discovery: Discovery, candidate_id: str) -> Iterator[Proposal]:
    """Yield a proposal for each conversation behind a discovery."""
    by_conversation: dict[str, list[Place]] = {}
    for place in discovery.places:
        by_conversation.setdefault(place.conversation, []).append(place)
    lesson = fit_to_share(discovery.lesson)
    aliases = tuple(map(candidate_id_for, (discovery.key, *discovery.other_keys[:_MOST_ALIASES])))
    for conversation, places in by_conversation.items():
        first = places[0]
        in_transcripts = [place for place in places if place.transcript and place.line]
        yield Proposal(
            id=f"prop-{digest('mined', discovery.key, conversation)}",
            at=first.at,
            sequence=first.sequence,
            pooled=first.pooled,
            candidate_id=candidate_id,
            lesson=lesson,
            origin=discovery.origin,
            occasion=conversation,
            task_key=digest(conversation),
            trace_id=first.trace_id,
            episode_id=Episode.id_for(first.trace_id),
            evidence=tuple(
                Pointer(transcript=item.transcript, line=item.line) for item in in_transcripts[:_MOST_POINTERS]
            ),
            marks=discovery.marks,
            aliases=aliases,
            is_mined=True,
            is_guess=not discovery.is_ready,
            calls=discovery.calls,
            rehearsal=discovery.rehearsal,
            excerpt=without_home(discovery.excerpt),
        )
