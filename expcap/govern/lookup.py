"""Find whatever an id names: a lesson, a candidate or an event. `ID@DIGEST` names one wording of a candidate."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress

from expcap.base.errors import ExpcapError
from expcap.govern import candidates
from expcap.govern.candidates import Candidate
from expcap.model import lessonfile
from expcap.model.events import Event, Feedback
from expcap.model.lesson import CANDIDATE_PREFIX, Lesson
from expcap.store import files
from expcap.store.lessons.index import Entry
from expcap.store.store import Store
from expcap.text.strings import by_prefix, digest, is_safe_name, slug

_DIGEST_LENGTH = 24  # A proposal's author writes both wordings, so even a chosen pair must not collide.
_NODE = "node:"  # Other tools write ids so.
_WITH_DIGEST = re.compile(rf"(?P<prefix>.+)@(?P<digest>[0-9a-f]{{{_DIGEST_LENGTH}}})")


def find(store: Store, prefix: str) -> Entry | Candidate | Event:
    """Return what has this id or unique prefix. The id of an approved candidate names its lesson."""
    prefix, _ = split_name(prefix)
    if entry := store.lessons.get(prefix):
        return entry
    if prefix.startswith(_NODE) and prefix != _NODE:
        return find(store, prefix.removeprefix(_NODE))
    named = candidates.by_name(candidates.all_candidates(store), prefix)
    name = by_prefix(prefix, [*store.lessons.ids_starting(prefix), *named, *store.ledger.ids_starting(prefix)])
    if name in named:
        return store.lessons.get(named[name].id) or named[name]
    if found := store.lessons.get(name) or store.ledger.find(name):
        return found
    if verdicts := store.ledger.about(Feedback, prefix):
        look = store.command("inspect", verdicts[-1].id)
        raise ExpcapError(f"{prefix} is not in this checkout, or cannot be read; `{look}` shows its last verdict")
    raise ExpcapError(f"nothing has the id {prefix!r}; `expcap list` and `expcap review-candidates` show ids")


def lesson_id(lesson: Lesson) -> str:
    """Make a readable id from the content, so that two branches add either the same file or different ones.

    What came from a candidate is named by all of its file, since two people's evidence may give it different triggers.
    """
    content = [lessonfile.render(lesson)] if lesson.sources else [lesson.title, lesson.hint]
    return f"{slug(lesson.title) or 'lesson'}-{digest(*content, length=6)}"


def given_id(candidate: Candidate) -> str:
    """Return the id that the candidate brings with it, as a proposal file or an import does, or ""."""
    if name := candidate.file_name.removesuffix(".md"):
        return name
    if not candidate.proposals:
        return ""
    name = candidate.proposals[0].lesson.id
    return name if is_safe_name(name) and not name.startswith(CANDIDATE_PREFIX) else ""


def digest_of(candidate: Candidate) -> str:
    """Hash the name and text of the lesson's file-to-be. Writing the candidate out as a proposal changes neither."""
    lesson = _without_own_id(candidate)
    return digest(proposal_id(candidate), lessonfile.render(lesson), length=_DIGEST_LENGTH)


def proposal_id(candidate: Candidate) -> str:
    """Return the name that the candidate's proposal file has, or would get."""
    return given_id(candidate) or lesson_id(_without_own_id(candidate))


def _without_own_id(candidate: Candidate) -> Lesson:
    lesson = candidate.lesson
    return lesson.replace(sources=tuple(source for source in lesson.sources if source != candidate.id))


def exact_name(candidate: Candidate) -> str:
    """Return `ID@DIGEST`, which names the candidate only while it is worded as it is now."""
    return f"{candidate.id}@{digest_of(candidate)}"


def split_name(name: str) -> tuple[str, str]:
    """Return the id or prefix in a name, and its digest or ""."""
    match = _WITH_DIGEST.fullmatch(name)
    return (match["prefix"], match["digest"]) if match else (name, "")


def note_shown(store: Store, shown: Sequence[Candidate]) -> None:
    """Remember what a person here was last shown, which is what they will mean by a bare id."""
    if store.caller.agent:
        return
    with suppress(OSError):  # Looking must work on a full or read-only disk.
        for candidate in shown:
            files.write(_shown_path(store, candidate), digest_of(candidate), durable=False)


def require_as_shown(store: Store, name: str) -> Candidate:
    """Return the named candidate, unless it differs from the name's digest or, with none, from when it was shown."""
    prefix, shown = split_name(name)
    candidate = candidates.require(store, prefix)
    if not shown:
        with suppress(FileNotFoundError, NotADirectoryError):
            shown = files.read_bytes(_shown_path(store, candidate)).decode(errors="replace")
    if shown and shown != digest_of(candidate) and candidate.status != "approved":
        look = store.command("inspect", candidate.id)
        raise ExpcapError(f"{candidate.id} has changed since it was shown; read it again with `{look}`")
    return candidate


def _shown_path(store: Store, candidate: Candidate) -> str:
    return store.output_path("reviews", "shown", digest(store.workspace.checkout_id, candidate.id))
