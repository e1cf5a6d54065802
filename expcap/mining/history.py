"""The fold from stored traces to proposals. One conversation at a time gives the same as all at once."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence

from expcap.mining import coverage, inputs
from expcap.mining.discovery import Discovery, Place
from expcap.mining.notes import Notes, discoveries_in, take_notes
from expcap.mining.traps.portable import fit_to_share, without_home
from expcap.model.events import Episode, Pointer, Proposal, Trace
from expcap.store.evidence import mined
from expcap.store.store import Store
from expcap.text.strings import digest

_MOST_POINTERS = 5  # For each conversation.


def stored_notes(store: Store) -> list[Notes]:
    """Return the notes on every stored conversation, taking those that are missing or out of date."""
    ledger = store.ledger
    kept = mined.notes(ledger)
    rules_stamp = inputs.rules_stamp(store)
    history = []
    new = {}
    for conversation, traces_stamp in mined.conversations(ledger).items():
        stamp = f"{traces_stamp} {rules_stamp}"
        if conversation in kept and kept[conversation][0] == stamp:
            history.append(Notes.from_json(json.loads(kept[conversation][1])))
        else:
            history.append(notes_on(store, ledger.about(Trace, conversation)))
            new[conversation] = (stamp, history[-1].to_json(sparse=True))
    mined.keep_notes(ledger, new)
    return history


def notes_on(store: Store, traces: Sequence[Trace]) -> Notes:
    return take_notes(traces, well_known=store.settings.well_known_traps == "on")


def proposals(store: Store, history: Sequence[Notes]) -> list[Proposal]:
    """Return a proposal for each conversation behind each discovery that the project does not know already."""
    known = coverage.Known(store)
    found: list[Proposal] = []
    for discovery in discoveries_in(history):
        if candidate_id := known.candidate_id(discovery):
            found += _proposals(discovery, candidate_id)
    return found


def _proposals(discovery: Discovery, candidate_id: str) -> Iterator[Proposal]:
    by_conversation: dict[str, list[Place]] = {}
    for place in discovery.places:
        by_conversation.setdefault(place.conversation, []).append(place)
    lesson = fit_to_share(discovery.lesson)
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
            is_mined=True,
            is_guess=not discovery.is_ready,
            calls=discovery.calls,
            excerpt=without_home(discovery.excerpt),
        )
