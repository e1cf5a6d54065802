"""Put evidence as a model needs it: short, raw, and with the most valuable first."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from enum import IntEnum

from expcap.base.record import Record
from expcap.base.types import Json
from expcap.curation.evidence import Remark, Sources
from expcap.govern.candidates import Candidate
from expcap.mining.findings import TrapFinding
from expcap.mining.rules import norms
from expcap.mining.rules.fold import repeated_requests
from expcap.mining.traps.meetings import Meeting
from expcap.model.step import Step
from expcap.shell.actions import only_looks
from expcap.shell.failure import has_failed
from expcap.text.strings import CUT, clip, clip_middle, one_line, sentences

_SHORT_PROMPT = 200
_MAX_PROMPT = 450
_MAX_COMMAND = 220
_MAX_LINE = 170
_MAX_REPLY = 240
_MAX_EDIT = 220
_MOST_STEPS_AFTER = 6
_OFTEN = 3


class Worth(IntEnum):
    UNEXPLAINED_TRAP = 0
    RULE_LIKE_WORDS = 1
    WORDED_ALREADY = 2
    WORDS_ON_WORKING = 3
    DOUBTFUL_TRAP = 4
    SHORT_WORDS = 5
    MET_ONCE = 6
    LONG_WORDS = 7


class Item(Record):
    worth: Worth
    conversations: int
    shown: Json

    @property
    def id(self) -> str:
        return str(self.shown["id"])


def items(sources: Sources) -> Iterator[Item]:
    """Yield everything that is not settled."""
    for finding in sources.findings.values():
        if finding.likelihood != "ordinary" and not sources.is_settled(finding):
            yield _trap(sources, finding)
    said = [statement for notes in sources.notes for statement in notes.statements]
    asked = Counter({place: request.conversations for request in repeated_requests(said) for place in request.places})
    for name, remark in sources.remarks.items():
        yield _remark(name, remark, max(asked[place] for place in remark.places))
    of_traps = {finding.candidate_id for finding in sources.findings.values()}
    for candidate in sources.candidates.values():
        if _is_waiting(candidate) and candidate.id not in of_traps and candidate.origin != "curated":
            hint = clip(candidate.lesson.compact_hint, _MAX_PROMPT)
            shown = {"id": candidate.id, "conversations": candidate.support_count, "waiting_candidate": hint}
            yield Item(worth=Worth.RULE_LIKE_WORDS, conversations=candidate.support_count + _OFTEN, shown=shown)


def _is_waiting(candidate: Candidate | None) -> bool:
    return candidate is not None and candidate.status == "unreviewed" and candidate.is_ready


def _trap(sources: Sources, finding: TrapFinding) -> Item:
    trap = finding.trap
    candidate = sources.candidates.get(finding.candidate_id)
    if not finding.recurs:
        worth, examples = Worth.MET_ONCE, 1
    elif _is_waiting(candidate):
        worth, examples = Worth.WORDED_ALREADY, 1 if trap.cause.kind == "lint" else 2
    elif finding.likelihood == "doubtful":
        worth, examples = Worth.DOUBTFUL_TRAP, 2
    else:
        worth, examples = Worth.UNEXPLAINED_TRAP, 3
    shown: Json = {"id": finding.id, "conversations": trap.conversations, "failed_calls": trap.failed_calls}
    if trap.cause.kind == "lint":
        shown["lint_rule"] = trap.cause.key.removeprefix("lint ")
    if candidate and _is_waiting(candidate):
        shown["waiting_candidate"] = candidate.lesson.compact_hint
    shown["meetings"] = [_meeting(sources, meeting) for meeting in _examples(trap.example, trap.meetings)[:examples]]
    attempt = trap.attempt_in(trap.example)
    if attempt and trap.cause.kind != "lint" and (passing := sources.passing.get(attempt.job)):
        shown["passes_elsewhere"] = [command for command, _ in Counter(passing).most_common(2)]
    return Item(worth=worth, conversations=trap.conversations, shown=shown)


def _examples(usual: Meeting, meetings: Sequence[Meeting]) -> list[Meeting]:
    """Return one meeting of each conversation, first those that show a way out."""
    chosen = {usual.place.conversation: usual}
    for meeting in sorted(meetings, key=_how_telling, reverse=True):
        chosen.setdefault(meeting.place.conversation, meeting)
    return list(chosen.values())


def _how_telling(meeting: Meeting) -> tuple[bool, bool, str]:
    return meeting.was_cured, bool(meeting.next_words), meeting.place.at


def _meeting(sources: Sources, meeting: Meeting) -> Json:
    failed, *later = sources.steps_from(meeting.place) or [Step(kind="command")]
    shown: Json = {"ran": _command(failed, meeting), "output": _around(meeting.cause.line, failed.output)}
    then = [_described(step) for step in _response(failed, later)]
    for attempt in [attempt for attempt in meeting.attempts if attempt.outcome and not attempt.reads_files][:1]:
        result = "got past it" if attempt.outcome == "cured" else "met it again"
        if attempt.retry == attempt.command:
            then.append(f"later {result} with the same command")
        elif not any(attempt.retry[:_MAX_LINE] in text for text in then):
            then.append(f"later {result} with: {clip(attempt.retry, _MAX_COMMAND)}")
    return {**shown, "then": then} if then else shown


def _response(failed: Step, later: Sequence[Step]) -> list[Step]:
    """Return the agent's next words, and its next act. After a look that failed, only another look is one."""
    words = [step for step in later[:1] if step.kind == "reply" and not step.text.startswith(CUT.strip())]
    was_a_look = only_looks(failed.text)
    acts = [
        step
        for step in later[:_MOST_STEPS_AFTER]
        if (step.kind == "edit" and not was_a_look) or (step.kind == "command" and only_looks(step.text) <= was_a_look)
    ]
    return words + acts[:1]


def _command(step: Step, meeting: Meeting | None = None) -> str:
    """Of a long line, keep the part that failed."""
    line = "\n".join(map(one_line, step.text.strip().split("\n")))
    if len(line) > _MAX_COMMAND and meeting and meeting.attempts:
        line = " … ".join(attempt.command for attempt in meeting.attempts[:2])
    notes = [f"in {step.cwd}" if step.cwd else "", "outside the sandbox" if step.escalated else ""]
    return clip(line, _MAX_COMMAND) + "".join(f" [{note}]" for note in notes if note)


def _around(error: str, output: str) -> str:
    """Return the error's line with the next two, which often say what to do."""
    lines = [line.strip() for line in output.split("\n") if re.search(r"\w", line)]
    start = next((number for number, line in enumerate(lines) if error[:_MAX_LINE].rstrip("…") in line), None)
    if start is None:
        return clip(error, _MAX_LINE)
    following = [clip(line, _MAX_LINE * 2 // 3) for line in lines[start + 1 : start + 3]]
    return "\n".join([clip_middle(lines[start], _MAX_LINE + _MAX_LINE // 2), *following])


def _described(step: Step) -> str:
    if step.kind == "reply":
        return f"agent said: {clip(one_line(step.text), _MAX_REPLY)}"
    if step.kind == "edit":
        lines = [one_line(line) for line in step.diff.split("\n")]
        changed = [line for sign in "-+" for line in [item for item in lines if item.startswith(sign)][:2]]
        shortened = " ".join(clip(line, _MAX_EDIT // 2) for line in changed)
        return f"edited {''.join(step.paths[:1]).rpartition('/')[2]}: {clip(shortened, _MAX_EDIT)}"
    return f"{'failed' if has_failed(step) else 'no error from'}: {_command(step)}"


def _remark(name: str, remark: Remark, asked_in: int) -> Item:
    text = remark.text
    is_short = len(text) <= _SHORT_PROMPT
    norm_like = [sentence for sentence in sentences(text) if norms.is_norm_like(sentence)]
    conversations = max(remark.conversations, asked_in)
    if norm_like or (is_short and (remark.after or conversations >= _OFTEN)):
        worth = Worth.RULE_LIKE_WORDS
    elif is_short:
        worth = Worth.WORDS_ON_WORKING if re.search(norms.WORK, text) else Worth.SHORT_WORDS
    else:
        worth = Worth.DOUBTFUL_TRAP if remark.after else Worth.LONG_WORDS
    if len(text) > _MAX_PROMPT and norm_like:
        text = " … ".join(norm_like)
    shown: Json = {"id": name, "said": clip(text, _MAX_PROMPT)}
    if remark.conversations > 1:
        shown["conversations"] = remark.conversations
    if asked_in > remark.conversations:
        shown["similar_in"] = asked_in
    if remark.after and is_short:
        shown["after_agent"] = remark.after
    return Item(worth=worth, conversations=conversations, shown=shown)
