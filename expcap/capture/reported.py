"""Find the lesson in what an agent reports at the end of a task. Every word of it comes from the report."""

from __future__ import annotations

import re

from expcap.capture.directives import directs
from expcap.capture.propose import Draft
from expcap.model import lessonfile
from expcap.model.events import Trace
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
_COSMETIC = (
    r"\b(?:typos?|wording|reword\w*|spelling|label|heading|colou?rs?|capitali[sz]\w+|look(?:s|ed)"
    r"|because .{0,30}(?:asked|wanted|requested|prefer\w*))\b|文案|措辞|错别字"
)
_STATUS_WORDS = set(
    content_words(
        "done fix test pass ok fine green works success successfully complete finished bug error issue fail build "
        "verified task pr ready review merged"
    )
)
_MOST_CITES = 3
_MAX_HINT = 700


def extract(trace: Trace) -> tuple[Draft | None, str]:
    """A draft, or else why there is none and what to add."""
    if trace.lesson:
        if not _says_something(trace.lesson):
            return None, "The --lesson gives nothing to act on; say what to do, and when."
        return _draft(trace, "lesson", trace.lesson), ""
    told = [text for text in (trace.result_summary, trace.verification_summary) if _says_something(text)]
    account = " ".join(dict.fromkeys(_as_sentence(text) for text in told))
    if trace.errors:
        return _from_error(trace, account)
    if _has(_COSMETIC, f"{trace.task} {account}") and not _has(_TROUBLE, account):
        return None, "A change of wording or looks stays history; add --lesson if there is a rule behind it."
    if _has(_DEAD_END, account):
        return _draft(trace, "dead_end", account), ""
    # What follows the cause is its fix, however that is worded.
    has_fix = _has(_FIX, account) or any(
        _says_something(part, 1) and not _has(_CAUSE, part) for part in _clauses(account)[1:]
    )
    explains_trouble = _has(_TROUBLE, account) and _has(r"\b(?:since|so|when|needs?)\b", account)
    if not (has_fix and (_has(_CAUSE, account) or explains_trouble)):
        return None, "No error, cause or fix was reported; add --lesson, or --error with a --result-summary of its fix."
    if trace.verification_status != "passed":
        return None, "The fix is not verified; add --verification-status passed once it is, or give --lesson."
    return _draft(trace, "summary", account), ""


def _from_error(trace: Trace, account: str) -> tuple[Draft | None, str]:
    # Agents often put their diagnosis in the error. Real output has more lines, and is never advice.
    remarks = [error for error in trace.errors if "\n" not in error and _has(_DEAD_END, error)]
    account = " ".join([*map(_as_sentence, remarks), account]).strip()
    if _has(r"\btypos?\b", account):
        return None, "A typo will not recur; add --lesson if there is a rule behind it."
    if _succeeded(trace) and account:
        return _draft(trace, "error_fix", account), ""
    if _has(_DEAD_END, account):
        return _draft(trace, "dead_end", account), ""
    commands = _commands(trace)
    if _succeeded(trace) and any(map(_is_setup, commands)):
        return _draft(trace, "error_fix", f"Run {', then '.join(f'`{command}`' for command in commands)}."), ""
    if _succeeded(trace):
        return None, "The error was reported without its fix; add --result-summary with what fixed it, or --lesson."
    return (
        None,
        "The error has no working fix or dead end yet; say in --result-summary what did not help, or add --lesson.",
    )


def _draft(trace: Trace, origin: str, advice: str) -> Draft:
    advice = "\n".join(line for line in advice.split("\n") if line.strip()).replace("\n#", "\n\\#").lstrip("# ")
    errors = tuple(dict.fromkeys(filter(None, (signature(_before_remark(error)) for error in trace.errors))))[:5]
    clauses = _clauses(advice)
    avoid = [clause for clause in clauses if _has(_DEAD_END, clause) or _has(_WARNING, clause)]
    steps = [clause for clause in clauses if clause not in avoid and (_has(_FIX, clause) or directs(clause))]
    if _succeeded(trace):
        steps += [f"`{command}`" for command in _commands(trace) if command not in " ".join(steps)]
    is_told = origin in ("lesson", "summary") or not errors
    hint = advice if origin == "lesson" else clip(advice, _MAX_HINT)
    lesson = Lesson(
        title=lessonfile.title_of(advice) if is_told else clip(errors[0], 100),
        hint=hint,
        body=compose_body(
            goal=clip(one_line(trace.task), 300),
            steps=steps,
            avoid=avoid,
            success=trace.verification_summary if trace.verification_status == "passed" else "",
            evidence=_evidence(trace, errors),
        ),
        kind="anti_pattern" if avoid and not (steps and _succeeded(trace)) else "pattern",
        errors=errors,
        cites=tuple(file for file in trace.files_changed if not file.startswith("/"))[:_MOST_CITES],
    )
    return Draft(lesson=lesson, origin=origin)


def _clauses(text: str) -> list[str]:
    return [part.strip() for sentence in sentences(text) for part in re.split(r"; |；|, but |, then ", sentence)]


def _evidence(trace: Trace, errors: tuple[str, ...]) -> str:
    facts = [f"Failed with `{error}`." for error in errors[:2]]
    facts += [f"Changed {', '.join(trace.files_changed[:5])}."] if trace.files_changed else []
    facts += [f"Constraint: {_as_sentence(clip(text, 200))}" for text in trace.constraints[:3]]
    facts += [f"Verification {trace.verification_status}."] if trace.verification_status != "unknown" else []
    return " ".join([f"Reported on {trace.at[:10]}.", *facts])


def _before_remark(error: str) -> str:
    first = re.split(r"; |；|, but |\. ", error)[0]
    return first if "\n" not in error and _has(_DEAD_END, error) and not _has(_DEAD_END, first) else error


def _commands(trace: Trace) -> list[str]:
    return [
        clip(one_line(step.text), 200) for step in trace.steps if not all(item.is_probe for item in actions(step.text))
    ][:5]


def _is_setup(line: str) -> bool:
    """Anything but looking around, or rerunning the checks as they were."""
    return any(action.variables or not (action.is_probe or action.purpose in CHECKS) for action in actions(line))


def _succeeded(trace: Trace) -> bool:
    outcomes = (trace.verification_status, trace.result_status)
    return "failed" not in outcomes and ("passed" in outcomes or "success" in outcomes)


def _says_something(text: str, least: int = 2) -> bool:
    return len({word for word in content_words(text) if not word.isdigit()} - _STATUS_WORDS) >= least


def _as_sentence(text: str) -> str:
    text = one_line(text)
    return text if text.endswith((*".!?。！？",)) else f"{text}."


def _has(pattern: str, text: str) -> bool:
    return re.search(pattern, text, re.IGNORECASE) is not None
