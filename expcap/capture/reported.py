"""Find the lesson in what an agent reports at the end of a task. Every word of it comes from the report."""

from __future__ import annotations

import re
from typing import NamedTuple

from expcap.capture.propose import Draft
from expcap.mining.directives import directs
from expcap.model import lessonfile
from expcap.model.events import Origin, Trace
from expcap.model.lesson import Lesson, compose_body
from expcap.shell.actions import CHECKS, actions
from expcap.text.signature import signature
from expcap.text.strings import clip, one_line, sentences
from expcap.text.words import content_words

_CAUSE = (
    r"\b(?:because|caused? by|root cause|the cause|cause[:d]|due to|turn(?:s|ed) out|only works?"
    r"|the (?:problem|issue|bug|reason|culprit) (?:was|is)|(?:was|were)(?: not|n't| never)"
    r"|led to|resulted in|which (?:corrupted|broke|made|left)"
    r"|(?:was|were) (?:missing|stale|wrong|unset|down))\b|因为|由于|原因|导致"
)
_TROUBLE = r"\b(?:fail|crash|error|broke|hung|hang|flak|tim(?:ed |es )?out|reject|leak|deadlock|corrupt)|失败|报错"
_FIX = (
    r"\b(?:fix(?:ed|es|ing)?|(?:re)?solv(?:ed|es)|work(?:ed|s)? ?around|instead|by \w+ing|(?:re)?start(?:ed|ing)?"
    r"|(?:re)?r[ua]n(?:ning)?|set(?:ting)?|(?:add|pin|switch|install|clear|export|revert|rebuild|upgrad|downgrad|remov"
    r"|replac|increas|rais|mov|chang|us|enabl|disabl|regenerat|wrapp|convert)(?:e|ed|ned|ing|ning)?)\b"
    r"|修复|解决|改为|改用|先"
)
_DEAD_END = (
    r"\b(?:(?:(?:does|did|do|will|would)(?: not|n['’]t)|won['’]t) (?:help|work|fix|matter|solve|change)"
    r"|no (?:effect|difference|use|luck)|dead end|red herring|not the (?:cause|problem|fix)|wasted?|tried .{1,80} but"
    r"|made it worse)\b|没用|无效|不起作用"
)
_WARNING = r"^(?:but )?(?:never|do not|don['’]t|avoid|tried)\b|不要|禁止"
_STATUS_WORDS = set(
    content_words(
        "done fix test pass ok fine green works success successfully complete finished bug error issue fail build "
        "verified task pr ready review merged"
    )
)
_CONNECTIVE = r"\b(?:since|so|when|needs?)\b"
_TYPO = r"\btypos?\b"
_SENTENCE_ENDS = tuple(".!?。！？")

# How much of a report a lesson keeps.
_MOST_ERRORS = 5
_MOST_COMMANDS = 5
_MOST_CITES = 3
_MOST_EVIDENCE_ERRORS = 2
_MOST_EVIDENCE_FILES = 5
_MOST_EVIDENCE_CONSTRAINTS = 3
_LONGEST_TITLE = 100
_LONGEST_HINT = 700
_LONGEST_GOAL = 300
_LONGEST_QUOTE = 200  # A command or a constraint.


class Extraction(NamedTuple):
    draft: Draft | None
    reason: str = ""  # Without a draft: why there is none, and what to add.


def extract(trace: Trace) -> Extraction:
    """Draft the lesson that the report states, or else the one that its errors or summaries imply."""
    if trace.lesson:
        if not _says_something(trace.lesson):
            return _no_lesson("The --lesson gives nothing to act on; say what to do, and when.")
        return Extraction(_draft(trace, "lesson", trace.lesson))
    summaries = filter(_says_something, (trace.result_summary, trace.verification_summary))
    account = " ".join(dict.fromkeys(map(_as_sentence, summaries)))
    if trace.errors:
        return _from_errors(trace, account)
    return _from_account(trace, account)


def _from_account(trace: Trace, account: str) -> Extraction:
    if _has(_DEAD_END, account):
        return Extraction(_draft(trace, "dead_end", account))
    if not (_gives_fix(account) and _gives_cause(account)) or _is_a_choice(trace, account):
        return _no_lesson(
            "No error, cause or fix was reported; add --lesson, or --error with a --result-summary of its fix."
        )
    if trace.verification_status != "passed":
        return _no_lesson("The fix is not verified; add --verification-status passed once it is, or give --lesson.")
    return Extraction(_draft(trace, "summary", account))


def _from_errors(trace: Trace, account: str) -> Extraction:
    remarks = [_as_sentence(error) for error in trace.errors if _is_remark(error)]
    account = " ".join([*remarks, account]).strip()
    if _has(_TYPO, account):
        return _no_lesson("A typo will not recur; add --lesson if there is a rule behind it.")
    if not _succeeded(trace):
        if _has(_DEAD_END, account):
            return Extraction(_draft(trace, "dead_end", account))
        return _no_lesson(
            "The error has no working fix or dead end yet; say in --result-summary what did not help, or add --lesson."
        )
    if account:
        return Extraction(_draft(trace, "error_fix", account))
    commands = _commands(trace)
    if any(map(_is_setup, commands)):
        in_order = ", then ".join(f"`{command}`" for command in commands)
        return Extraction(_draft(trace, "error_fix", f"Run {in_order}."))
    return _no_lesson("The error was reported without its fix; add --result-summary with what fixed it, or --lesson.")


def _no_lesson(reason: str) -> Extraction:
    return Extraction(None, reason)


def _gives_fix(account: str) -> bool:
    if _has(_FIX, account):
        return True
    # What follows the cause is its fix, however that is worded.
    return any(_says_something(clause, least=1) and not _has(_CAUSE, clause) for clause in _clauses(account)[1:])


def _is_a_choice(trace: Trace, account: str) -> bool:
    """Return whether it only gives a change and its motive ("Changed X because Y"), with nothing that went wrong."""
    opens_with_change = re.match(r"(?i)(?:i |we )?(?!fixed|(?:re)?solved)(?:\w+ed|made|set|rewrote) ", account)
    return bool(opens_with_change) and not _has(_TROUBLE, f"{trace.task} {account}")


def _gives_cause(account: str) -> bool:
    return _has(_CAUSE, account) or (_has(_TROUBLE, account) and _has(_CONNECTIVE, account))


def _draft(trace: Trace, origin: Origin, advice: str) -> Draft:
    advice = _as_one_paragraph(advice)
    errors = _signatures(trace)
    avoid = [clause for clause in _clauses(advice) if _warns(clause)]
    steps = _steps(trace, advice)
    if errors and origin not in ("lesson", "summary"):
        title = clip(errors[0], _LONGEST_TITLE)
    else:
        title = lessonfile.title_of(advice)
    has_working_steps = bool(steps) and _succeeded(trace)
    lesson = Lesson(
        title=title,
        hint=advice if origin == "lesson" else clip(advice, _LONGEST_HINT),
        body=compose_body(
            goal=clip(one_line(trace.task), _LONGEST_GOAL),
            steps=steps,
            avoid=avoid,
            success=trace.verification_summary if trace.verification_status == "passed" else "",
            evidence=_evidence(trace, errors),
        ),
        kind="anti_pattern" if avoid and not has_working_steps else "pattern",
        errors=errors,
        cites=_cites(trace),
    )
    return Draft(lesson=lesson, origin=origin)


def _as_one_paragraph(text: str) -> str:
    """Drop blank lines, and keep any line from starting a heading."""
    lines = [line for line in text.split("\n") if line.strip()]
    return "\n".join(lines).replace("\n#", "\n\\#").lstrip("# ")


def _signatures(trace: Trace) -> tuple[str, ...]:
    signatures = [signature(_without_remark(error)) for error in trace.errors]
    return tuple(dict.fromkeys(filter(None, signatures)))[:_MOST_ERRORS]


def _cites(trace: Trace) -> tuple[str, ...]:
    return tuple(file for file in trace.files_changed if not file.startswith("/"))[:_MOST_CITES]


def _steps(trace: Trace, advice: str) -> list[str]:
    """Return the clauses that say what to do and, if the task succeeded, the commands that they leave out."""
    steps = [clause for clause in _clauses(advice) if not _warns(clause) and (_has(_FIX, clause) or directs(clause))]
    if _succeeded(trace):
        said = " ".join(steps)
        steps += [f"`{command}`" for command in _commands(trace) if command not in said]
    return steps


def _warns(clause: str) -> bool:
    return _has(_DEAD_END, clause) or _has(_WARNING, clause)


def _clauses(text: str) -> list[str]:
    return [part.strip() for sentence in sentences(text) for part in re.split(r"; |；|, but |, then ", sentence)]


def _evidence(trace: Trace, errors: tuple[str, ...]) -> str:
    day = trace.at.partition("T")[0]
    facts = [f"Reported on {day}."]
    facts += [f"Failed with `{error}`." for error in errors[:_MOST_EVIDENCE_ERRORS]]
    if trace.files_changed:
        facts.append(f"Changed {', '.join(trace.files_changed[:_MOST_EVIDENCE_FILES])}.")
    for constraint in trace.constraints[:_MOST_EVIDENCE_CONSTRAINTS]:
        facts.append(f"Constraint: {_as_sentence(clip(constraint, _LONGEST_QUOTE))}")
    if trace.verification_status != "unknown":
        facts.append(f"Verification {trace.verification_status}.")
    return " ".join(facts)


def _is_remark(error: str) -> bool:
    """Return whether the agent put its diagnosis in the error. Real output has more lines, and is never advice."""
    return "\n" not in error and _has(_DEAD_END, error)


def _without_remark(error: str) -> str:
    first_clause = re.split(r"; |；|, but |\. ", error)[0]
    if _is_remark(error) and not _has(_DEAD_END, first_clause):
        return first_clause
    return error


def _commands(trace: Trace) -> list[str]:
    """Return the first commands that did more than look around."""
    lines = [step.text for step in trace.steps if not _only_looks(step.text)]
    return [clip(one_line(line), _LONGEST_QUOTE) for line in lines[:_MOST_COMMANDS]]


def _only_looks(line: str) -> bool:
    return all(action.is_probe for action in actions(line))


def _is_setup(line: str) -> bool:
    """Return whether the line does anything but look around, or rerun the checks as they were."""
    return any(action.variables or not (action.is_probe or action.purpose in CHECKS) for action in actions(line))


def _succeeded(trace: Trace) -> bool:
    outcomes = (trace.verification_status, trace.result_status)
    return "failed" not in outcomes and ("passed" in outcomes or "success" in outcomes)


def _says_something(text: str, least: int = 2) -> bool:
    """Return whether the text has at least `least` words beyond numbers and those of a bare status."""
    words = {word for word in content_words(text) if not word.isdigit()}
    return len(words - _STATUS_WORDS) >= least


def _as_sentence(text: str) -> str:
    text = one_line(text)
    return text if text.endswith(_SENTENCE_ENDS) else f"{text}."


def _has(pattern: str, text: str) -> bool:
    return re.search(pattern, text, re.IGNORECASE) is not None
