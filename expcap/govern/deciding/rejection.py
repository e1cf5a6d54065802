"""Turning a candidate down for the whole team, and taking that back."""

from __future__ import annotations

import itertools
import os
from collections.abc import Sequence
from typing import Literal

from expcap.base.errors import ExpcapError
from expcap.base.types import TypedDict
from expcap.govern import candidates, lookup
from expcap.govern.authority import require_person
from expcap.govern.candidates import REJECTED_FILES, Candidate, proposal_path
from expcap.govern.deciding.undo import record
from expcap.govern.settled import Settled, is_digest_id, worded_name, wording_name
from expcap.store import files
from expcap.store.store import Store
from expcap.store.workspace import PROPOSALS, REJECTIONS


class Rejection(TypedDict):
    candidate_id: str
    title: str
    authority: Literal["rejected"]
    files: list[str]  # To commit.


def reject_by_id(store: Store, names: Sequence[str], reason: str = "") -> list[Rejection]:
    """Turn each candidate down, so that it is never delivered or proposed again. If one cannot be, none is."""
    require_person(store, "reject a candidate")
    chosen = {}
    for name in names:
        prefix, _ = lookup.split_name(name)
        candidate = candidates.require(store, prefix)
        if candidate.status == "approved":
            raise ExpcapError(f"{candidate.id} is already approved; run `{store.command('retire', candidate.id)}`")
        chosen[candidate.id] = candidate
    store.workspace.require_project_folder()
    return [_reject(store, candidate, reason) for candidate in chosen.values()]


def restore(store: Store, candidate: Candidate, reason: str) -> None:
    """Put a candidate back in the queue, whoever rejected it or removed its lesson."""
    _bring_file_back(store, candidate)
    withdraw(store, candidate)
    removed = Settled(store).removal(candidate.ids, candidate.lesson)
    record(store, candidate.id, "restore", reason, wording=removed.lesson.wording_digest if removed else "")


def withdraw(store: Store, candidate: Candidate) -> None:
    """Remove every tracked rejection that speaks of a candidate."""
    tracked = set(files.names(store.workspace.path(REJECTIONS)))
    for name in tracked.intersection((*_names(candidate), *candidate.ids, wording_name(candidate.lesson))):
        store.replace_file(store.workspace.path(f"{REJECTIONS}/{name}"), None)


def _reject(store: Store, candidate: Candidate, reason: str) -> Rejection:
    record(store, candidate.id, "reject", reason)
    # A personal candidate was never the team's to see.
    tracked = [f"{REJECTIONS}/{name}" for name in _names(candidate) if candidate.lesson.level != "personal"]
    for file in tracked:
        store.replace_file(store.workspace.path(file), "")
    _set_file_aside(store, candidate)
    return {"candidate_id": candidate.id, "title": candidate.lesson.title, "authority": "rejected", "files": tracked}


def _names(candidate: Candidate) -> list[str]:
    """Return the names by which a teammate's machine will know the candidate."""
    names = [candidate.id if is_digest_id(candidate.id) else wording_name(candidate.lesson)]
    names += [proposal.aliases[0] for proposal in candidate.proposals if proposal.is_mined and proposal.aliases]
    if candidate.origin == "curated":
        names += map(worded_name, candidate.lesson.sources)
    return list(dict.fromkeys(names))


def _set_file_aside(store: Store, candidate: Candidate) -> None:
    """Move a proposal file to where git ignores it. It may be the only copy of what a person wrote."""
    if not candidate.file or candidate.file != candidate.file_name:
        return
    files.make_private(proposal_path(store, REJECTED_FILES), ignored=True)
    places = (f"{REJECTED_FILES}/{number}/{candidate.file}" for number in itertools.count(1))
    _move(store, candidate.file, next(place for place in places if not os.path.lexists(proposal_path(store, place))))


def _bring_file_back(store: Store, candidate: Candidate) -> None:
    if candidate.file == candidate.file_name:
        return
    if os.path.lexists(proposal_path(store, candidate.file_name)):
        raise ExpcapError(f"{PROPOSALS}/{candidate.file_name} now holds another proposal; rename that one first")
    _move(store, candidate.file, candidate.file_name)


def _move(store: Store, source: str, target: str) -> None:
    store.replace_file(proposal_path(store, target), files.read_bytes(proposal_path(store, source)))
    store.replace_file(proposal_path(store, source), None)
