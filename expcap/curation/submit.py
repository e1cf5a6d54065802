"""File a model's lessons as candidates. Nothing here can touch an approved lesson, or a person's decision."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TypedDict

from expcap.base import clock
from expcap.base.errors import FormatError
from expcap.capture.propose import Draft, Proposer
from expcap.curation import answer, progress
from expcap.curation.answer import Submitted
from expcap.curation.checks import Citation
from expcap.curation.evidence import Sources
from expcap.curation.progress import Offer
from expcap.govern import candidates
from expcap.govern.candidates import Candidate
from expcap.govern.scope import conditions_by_kind
from expcap.mining import history
from expcap.mining.discovery import Discovery
from expcap.mining.findings import TrapFinding
from expcap.mining.means import with_means
from expcap.mining.timeline import Past, timeline
from expcap.mining.traps import portable, triggers, wording
from expcap.mining.traps.meetings import read_runs
from expcap.model.events import Mark, Proposal
from expcap.model.lesson import Lesson, candidate_id_for
from expcap.text.strings import clip, digest, one_line
from expcap.text.words import content_words

_MAX_TITLE_SHOWN = 120
_MOST_ERRORS = 5


class Accepted(TypedDict):
    candidate_id: str
    title: str
    replaces: list[str]
    unseen_commands: list[str]
    notes: list[str]


class Refused(TypedDict):
    title: str
    reason: str


class Submission(TypedDict):
    accepted: list[Accepted]
    refused: list[Refused]


def submit(sources: Sources, lessons: Sequence[object]) -> Submission:
    """Judge each lesson by itself, so that one refusal loses none of the others."""
    result: Submission = {"accepted": [], "refused": []}
    cited: list[Offer] = []
    proposer = Proposer(sources.store)
    for given in lessons:
        try:
            submitted = answer.submitted(given)
            citation = Citation(sources, submitted.evidence)
            result["accepted"].append(_file(sources, proposer, submitted, citation))
        except FormatError as error:
            title = given.get("title", "") if isinstance(given, dict) else given
            result["refused"].append({"title": clip(one_line(str(title)), _MAX_TITLE_SHOWN), "reason": str(error)})
        else:
            cited += [Offer(id=name, conversations=remark.conversations) for name, remark in citation.remarks.items()]
            cited += [Offer(id=item.id, conversations=item.trap.conversations) for item in citation.findings]
    if result["accepted"] or not lessons:
        progress.note_answer(sources.store, cited)
    return result


def _file(sources: Sources, proposer: Proposer, submitted: Submitted, citation: Citation) -> Accepted:
    citation.require_quotations(submitted.lesson)
    lesson = portable.fit_to_share(submitted.lesson)
    key = f"curated {lesson.compact_hint}"
    name = candidate_id_for(key)
    twin = proposer.identify(Draft(lesson=lesson, origin="curated", key=key))
    _require_unsettled(sources, submitted, citation, (name, twin))
    replaced = [other for other in _replaced(sources, submitted, citation, twin) if other != name]

    traps = [finding.trap for finding in citation.findings]
    errors = lesson.errors or tuple(dict.fromkeys(error for trap in traps for error in triggers.error_triggers(trap)))
    lesson = lesson.replace(errors=errors[:_MOST_ERRORS], sources=(*replaced, *citation.remarks))
    lesson = _with_scope(lesson, citation)
    lesson, rehearsal = with_means(lesson, traps, _past(sources, lesson))
    unseen = citation.unseen_commands(lesson)
    discovery = Discovery(
        key=key,
        origin="curated",
        lesson=lesson,
        places=tuple(citation.places()),
        is_ready=True,
        calls=len({(meeting.place.trace_id, meeting.position) for trap in traps for meeting in trap.meetings}),
        excerpt=wording.excerpt(traps[0])
        if traps
        else "\n".join(item.text for item in list(citation.remarks.values())[:1]),
        marks=_marks(lesson, unseen),
        rehearsal=rehearsal,
    )
    proposals = [item.replace(unseen=tuple(unseen)) for item in _proposals(discovery, name, citation)]
    sources.store.ledger.append(*proposals)
    sources.candidates[name] = candidates.fold(name, proposals, ())
    was_dropped = submitted.lesson.warns and lesson.warn != submitted.lesson.warn
    return {
        "candidate_id": name,
        "title": lesson.title,
        "replaces": [other for other in replaced if other in sources.candidates and sources.candidates[other].is_ready],
        "unseen_commands": unseen,
        "notes": ["its warning was left out: in the history it stopped more good calls than bad"] * was_dropped,
    }


def _require_unsettled(sources: Sources, submitted: Submitted, citation: Citation, twins: Sequence[str]) -> None:
    store = sources.store
    if any(map(store.lessons.get, twins)):
        raise FormatError("an approved lesson says this already; leave it out")
    if any(sources.settled.status([name], submitted.lesson) == "rejected" for name in twins):
        raise FormatError("a person has rejected this already; leave it out")
    if any(rule.status == "rejected" for rule in _mined_rules(sources, submitted, citation)):
        raise FormatError("a person has rejected this rule in other words; leave it out")
    findings = _findings(sources, submitted, citation)
    for finding in findings:
        if finding.lesson:
            raise FormatError(f"the lesson {finding.lesson.id} covers {finding.id}, and only a person may change it")
    for finding in findings:
        if sources.settled.is_rejected(finding.candidate_id) or sources.has_rejected_wording(finding.candidate_id):
            raise FormatError(f"a person has rejected a lesson for {finding.id}; do not cite it")
    for name in submitted.evidence:
        if sources.has_rejected_wording(name):
            raise FormatError(f"a person has rejected a lesson for {name}; do not cite it")


def _findings(sources: Sources, submitted: Submitted, citation: Citation) -> list[TrapFinding]:
    """Return the traps that a lesson cites, and those that it names in `replaces`."""
    return [*citation.findings, *(sources.findings[name] for name in submitted.replaces if name in sources.findings)]


def _replaced(sources: Sources, submitted: Submitted, citation: Citation, twin: str) -> list[str]:
    """One trap has one candidate, so a lesson stands for the traps that it cites, whether or not it says so."""
    names = [finding.candidate_id for finding in _findings(sources, submitted, citation) if finding.candidate_id]
    for name in (*submitted.replaces, *(candidate.id for candidate in citation.candidates)):
        if name in sources.findings:
            continue
        candidate = sources.candidates.get(name)
        if not candidate or candidate.status not in ("unreviewed", "replaced"):
            cure = "name only candidates that are waiting; a lesson cannot be replaced"
            raise FormatError(f"{clip(name, _MAX_TITLE_SHOWN)} is no waiting candidate; {cure}")
        names += [name, *candidate.lesson.subjects[1:]]
    alike = [*_mined_rules(sources, submitted, citation), sources.candidates.get(twin)]
    names += [candidate.id for candidate in alike if candidate and candidate.status == "unreviewed"]
    return list(dict.fromkeys(names))


def _mined_rules(sources: Sources, submitted: Submitted, citation: Citation) -> Iterator[Candidate]:
    """Yield the candidates that were mined from the cited words, and say what the lesson says."""
    said = {(place.trace_id, place.line) for remark in citation.remarks.values() for place in remark.places}
    for candidate in sources.candidates.values():
        is_from_them = any(_is_mined_from(proposal, said) for proposal in candidate.proposals)
        if is_from_them and _is_within(candidate.lesson, submitted.lesson):  # One message may hold two.
            yield candidate


def _is_within(rule: Lesson, lesson: Lesson) -> bool:
    words = set(content_words(rule.title))
    return 3 * len(words & set(content_words(lesson.compact_hint))) >= len(words)


def _is_mined_from(proposal: Proposal, said: set[tuple[str, int]]) -> bool:
    lines = [pointer.line for pointer in proposal.evidence] or [0]
    return proposal.is_mined and proposal.origin == "correction" and (proposal.trace_id, lines[0]) in said


def _with_scope(lesson: Lesson, citation: Citation) -> Lesson:
    """Keep a trap of one system to that system, as its own candidate was."""
    scopes = {finding.discovery.lesson.applies_when if finding.discovery else () for finding in citation.findings}
    if "os" in conditions_by_kind(lesson.applies_when) or len(scopes) != 1:
        return lesson
    return lesson.replace(applies_when=(*lesson.applies_when, *scopes.pop()))


def _past(sources: Sources, lesson: Lesson) -> Past:
    """What edits added is too much to keep in the notes, so it is read only for a lesson that warns of some."""
    if not lesson.warn_text:
        return sources.past
    return Past(
        timeline(
            traces, read_runs([step for trace in traces for step in trace.steps], well_known=False), with_diffs=True
        )
        for traces in sources.conversations
    )


def _marks(lesson: Lesson, unseen: Sequence[str]) -> tuple[Mark, ...]:
    marks: list[Mark] = ["model_worded"]
    if unseen:
        marks.append("unseen_command")
    if portable.is_destructive(lesson.compact_hint):
        marks.append("destructive")
    return tuple(marks)


def _proposals(discovery: Discovery, name: str, citation: Citation) -> Iterator[Proposal]:
    """Yield one for each conversation behind the lesson, as for any other candidate."""
    by_occasion = {item.occasion: item for item in history.sightings(discovery, name)}
    for earlier in (proposal for candidate in citation.candidates for proposal in candidate.proposals):
        own = earlier.replace(candidate_id=name, lesson=discovery.lesson, origin="curated", marks=discovery.marks)
        by_occasion.setdefault(earlier.occasion, own.replace(rehearsal=discovery.rehearsal))
    if not by_occasion:  # It cites only a proposal file.
        by_occasion[name] = Proposal(
            id="",
            at="",
            candidate_id=name,
            lesson=discovery.lesson,
            origin="curated",
            occasion=name,
            marks=discovery.marks,
        )
    for occasion, proposal in by_occasion.items():
        fresh = {"at": clock.now(), "sequence": 0, "pooled": False, "is_mined": False, "is_guess": False}
        yield proposal.replace(id=f"prop-{digest(discovery.key, occasion)}", aliases=(), **fresh)
