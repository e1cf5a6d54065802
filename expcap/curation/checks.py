"""Hold a model's lesson against the evidence that it cites."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from expcap.base.errors import FormatError
from expcap.capture.advice import recommended
from expcap.curation.evidence import Remark, Sources
from expcap.govern.candidates import Candidate
from expcap.mining.discovery import Place
from expcap.mining.findings import TrapFinding
from expcap.mining.traps.portable import without_home
from expcap.model.lesson import Lesson
from expcap.model.step import Step
from expcap.text.signature import ErrorText, is_distinctive, normalize
from expcap.text.strings import clip, sentences

_MOST_MEETINGS = 40
_STEPS_AFTER = 12
_FEWEST_QUOTED_WORDS = 2
_MAX_SHOWN = 80
_SPAN = r'`([^`]*)`|["“]([^"”]*)["”]'
_COMMAND = r"[\w.~/$=-]+ (?![:=!]=? |func\b)|[.~]?/|\$\("
_BEFORE_A_COMMAND = r"(?i:\b(?:(?:re)?run(?:ning)?|execute)):? `?"
_COMMAND_IN_PROSE = r"://|\| ?\w|&&|\$\(|\brm -"
_GAP = r"…|\.\.\.|<[^<>]{1,30}>"
_PLACEHOLDER = r"<[^<>]*>|…|\.\.\.|\{\w+\}|\b[A-Z][A-Z_]*\b(?!=)"
_BEFORE_AN_ERROR = r"(?i)\b(?:fails?|errors?|says|prints|reports|gives|stops|aborts|exits)(?: with)?:? $"


class Citation:
    """The items that a lesson cites, and all that they hold, whether or not the packet had room for it."""

    def __init__(self, sources: Sources, ids: Sequence[str]) -> None:
        if unknown := [name for name in ids if not _exists(sources, name)]:
            names = clip(", ".join(unknown), 3 * _MAX_SHOWN)
            raise FormatError(f"no item has the id {names}; copy each id from the packet, or run `expcap curate` again")
        self._sources = sources
        self.candidates: list[Candidate] = [sources.candidates[name] for name in ids if name in sources.candidates]
        cited = {candidate.id for candidate in self.candidates}
        self.findings: list[TrapFinding] = [
            finding for name, finding in sources.findings.items() if name in ids or finding.candidate_id in cited
        ]
        self.remarks: dict[str, Remark] = {name: sources.remarks[name] for name in ids if name in sources.remarks}

    def places(self) -> list[Place]:
        of_traps = [meeting.place for finding in self.findings for meeting in finding.trap.meetings]
        return of_traps + [place for remark in self.remarks.values() for place in remark.places]

    def require_quotations(self, lesson: Lesson) -> None:
        """Raise FormatError if the lesson quotes an error that the evidence does not have."""
        outputs = list(map(ErrorText, self._outputs()))
        for trigger in lesson.errors:
            if not (is_distinctive(trigger) and any(output.matches(trigger) for output in outputs)):
                raise FormatError(
                    f"errors: {clip(trigger, _MAX_SHOWN)!r} is not in the cited evidence, or fits any error; "
                    "copy a telling stretch of one line of its output, or leave errors out"
                )
        texts = outputs + list(map(ErrorText, self._typed()))
        verbatim = "\n".join([*self._outputs(), *self._typed()])
        for quoted in (quoted for quoted in _quotations(lesson) if quoted not in verbatim):
            parts = [part for part in re.split(_GAP, quoted) if len(normalize(part).split()) >= _FEWEST_QUOTED_WORDS]
            if not all(any(text.matches(part) for text in texts) for part in parts):
                cure = "copy it exactly, with … for what varies, or drop the quotation marks"
                raise FormatError(f"the quotation {clip(quoted, _MAX_SHOWN)!r} is not in the cited evidence; {cure}")

    def unseen_commands(self, lesson: Lesson) -> list[str]:
        """Return the advised commands that nobody typed. That a tool printed one is no reason to trust it."""
        typed = [set(_words(text)) for text in self._typed()]
        errors = set(_quotations(lesson))
        advised = [advice for advice in recommended(lesson) if advice not in errors and _is_command(advice, lesson)]
        prose = sentences(re.sub(_SPAN, "", f"{lesson.title}.\n{lesson.hint}"))
        advised += [sentence for sentence in prose if re.search(_COMMAND_IN_PROSE, sentence)]
        return [advice for advice in advised if not any(set(_words(advice)) <= words for words in typed)]

    def _steps(self) -> Iterator[list[Step]]:
        for finding in self.findings:
            for meeting in finding.trap.meetings[-_MOST_MEETINGS:]:
                yield self._sources.steps_from(meeting.place)[:_STEPS_AFTER]
            yield self._sources.steps_from(finding.trap.example.place)[:_STEPS_AFTER]

    def _outputs(self) -> list[str]:
        texts = [step.output for steps in self._steps() for step in steps]
        texts += [meeting.cause.line for finding in self.findings for meeting in finding.trap.meetings]
        texts += [remark.text for remark in self.remarks.values()]
        texts += ["\n".join([item.lesson.compact_hint, *item.lesson.errors]) for item in self.candidates]
        return list(dict.fromkeys(map(without_home, texts)))

    def _typed(self) -> list[str]:
        """Return what agents and people wrote themselves, and what expcap's own tables advise."""
        steps = [step for steps in self._steps() for step in steps if step.kind != "reply"]
        texts = [" ".join([step.text, *step.paths, step.diff]) for step in steps]
        for finding in self.findings:
            attempts = [attempt for meeting in finding.trap.meetings for attempt in meeting.attempts]
            texts += [attempt.retry for attempt in attempts]
            texts += [
                line for job in {attempt.job for attempt in attempts} for line in self._sources.passing.get(job, ())
            ]
            texts += recommended(finding.discovery.lesson) if finding.discovery else []
        texts += [f"{remark.text} {remark.after}" for remark in self.remarks.values()]
        texts += [advice for item in self.candidates if item.origin != "curated" for advice in recommended(item.lesson)]
        return list(dict.fromkeys(map(without_home, texts)))


def _is_command(advice: str, lesson: Lesson) -> bool:
    """An option, a line of code and plain words after "use" are none. A lone name is one only after "run"."""
    is_marked = f"`{advice}`" in lesson.compact_hint or re.search(r" -|[/.]\w", advice)
    is_run = re.search(rf"{_BEFORE_A_COMMAND}{re.escape(advice)}(?![\w-])", lesson.compact_hint)
    return bool(is_marked and (is_run or re.match(_COMMAND, advice))) and not advice.startswith("-")


def _exists(sources: Sources, name: str) -> bool:
    return name in sources.findings or name in sources.candidates or name in sources.remarks


def _quotations(lesson: Lesson) -> Iterator[str]:
    """Yield what is in double quotes outside code, and code that is given as an error."""
    text = f"{lesson.title}\n{lesson.hint}"
    for span in re.finditer(_SPAN, text):
        if span[2] or re.search(_BEFORE_AN_ERROR, text[: span.start()]):
            yield span[2] or span[1]


def _words(text: str) -> list[str]:
    """A pipe counts as a word, since `| sh` changes everything."""
    return re.findall(r"[\w-]+|\|", re.sub(_PLACEHOLDER, " ", text) if len(text) < 2 * _MAX_SHOWN else text)
