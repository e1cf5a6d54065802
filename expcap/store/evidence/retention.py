"""What is dropped with age. Nothing that a lesson, a candidate, a verdict or a recurring error rests on ever is."""

from __future__ import annotations

import os
from bisect import bisect
from collections import defaultdict

from expcap.base import clock
from expcap.model.events import Activation, Episode, Event, Feedback, Proposal, Trace
from expcap.store import files
from expcap.store.evidence import checkouts
from expcap.store.evidence.inbox import sweep
from expcap.store.evidence.ledger import Ledger
from expcap.store.store import Store
from expcap.text.signature import normalize
from expcap.text.words import content_words

SCRATCH_DAYS = {"injections": 7, "sessions": 30}
_MOST_DAYS = 100_000  # Any more would reach back before the year 1.


def prune(store: Store) -> None:
    _prune_scratch_files(store)
    checkouts.drop_registrations(store)
    if not store.settings.retention_days:
        return
    ledger = store.ledger
    cutoff = clock.shifted(clock.now(), days=-min(store.settings.retention_days, _MOST_DAYS))
    old: list[Event] = [item for item in ledger.all(Activation, before=cutoff) if not item.delivered]
    traces = _needless(ledger, ledger.all(Trace, before=cutoff))
    for trace in traces:
        old += [trace, *ledger.about(Episode, trace.id)]
    if traces:
        ledger.evidence.note_expired({trace.id for trace in traces})  # Or each backfill would store them again.
    ledger.delete(old)


def _prune_scratch_files(store: Store) -> None:
    for name, days in SCRATCH_DAYS.items():
        folder = store.output_path(name)
        for path in (os.path.join(folder, file) for file in files.names(folder)):
            if files.age(path) > days * clock.DAY:
                files.remove(path)
    sweep(store.runtime)


def _needless(ledger: Ledger, traces: list[Trace]) -> list[Trace]:
    if not traces:
        return []
    kept = _judged_traces(ledger, traces) | _traces_with_a_recurring_error(ledger)
    return [trace for trace in traces if not (trace.id in kept or ledger.count(Proposal, trace.id))]


def _judged_traces(ledger: Ledger, traces: list[Trace]) -> set[str]:
    """Return the traces of the conversations and the reported tasks in which a lesson helped or did harm."""
    answered = {feedback.activation_id for feedback in ledger.all(Feedback) if feedback.signal != "unclear"}
    activations = [activation for activation in ledger.all(Activation) if activation.id in answered]
    conversations = {activation.conversation for activation in activations} - {""}
    judged = {trace.id for trace in traces if trace.conversation in conversations}
    return judged | _reports_of([item for item in activations if not item.conversation], traces)


def _reports_of(activations: list[Activation], traces: list[Trace]) -> set[str]:
    """Return the report of each activation's task: the next trace outside any conversation, if they share a word."""
    reported = [trace for trace in traces if not trace.conversation]
    sequences = [trace.sequence for trace in reported]
    found = set()
    for activation in activations:
        position = bisect(sequences, activation.sequence)
        for trace in reported[position : position + 1]:
            if set(content_words(activation.task)).intersection(content_words(trace.task)):
                found.add(trace.id)
    return found


def _traces_with_a_recurring_error(ledger: Ledger) -> set[str]:
    traces_by_error: dict[str, set[str]] = defaultdict(set)
    for episode in ledger.all(Episode):
        for error in episode.errors:
            traces_by_error[normalize(error)].add(episode.trace_id)
    return {trace_id for traces in traces_by_error.values() if len(traces) > 1 for trace_id in traces}
