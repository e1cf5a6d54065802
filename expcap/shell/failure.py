"""Did a command really fail? Exit codes mislead both ways: a search that finds nothing fails, and `| tail` passes.

The after-tool hook asks this of every command, so nothing is imported or compiled until it is needed.
"""

from __future__ import annotations

import re
from functools import lru_cache

TYPE_CHECKING = False
if TYPE_CHECKING:
    from expcap.model.step import Step
    from expcap.shell.actions import Action

_SCANNED = 3000  # From each end of the output.
_OPENING = 300  # How much of the output can be a probe's own complaint.
# Output with none of these shows no failure, which spares most calls the patterns below.
_CUES = (
    *("fail", "err", "fatal", "panic", "not ", "no ", "exception", "denied", "illegal", "invalid", "unknown", "***"),
    *("unrecogni", "exit", ".go:", "cannot", "sed:", "不是内部", "无法"),
)
_SAYS_FAILED = (
    r"(?m)^\W{0,8}(?:FAIL(?:ED|URE)?\b|BUILD FAIL|npm (?:ERR!|error) |g?make(?:\[\d+\])?: \*\*\* )|\] BUILD FAILURE"
    r"|(?<![\w.])[1-9]\d* (?:failed|failing|fail|errors?)\b(?! \([1-9]\d* fixed, 0)|test result: FAILED|ELIFECYCLE"
    r"|(?:exited with|[Ee]xit) (?:code|status):? [1-9]|\b(?:Failures|Errors|Failed): +[1-9]"
)
_SAYS_PASSED = r"(?m)\b\d+ pass(?:ed|ing)?\b|\b0 fail|BUILD SUCCESS|test result: ok|^(?:OK|PASS|ok)\b|uccessfully"
_SHOWS_ERROR = (
    r"(?m)^(?:\[[\w:-]{1,40}\] )?(?:(?:[Ee]rror|ERROR|fatal|panic)(?:\[\w+\])?: |Traceback \(|Exception in thread"
    r"|[\w.]{1,100}(?:Error|Exception): |\S{1,300}\.go:\d+:\d+: |\[ERROR\] |Cannot connect to |ERR_)"
    r"|\berror [A-Z]+\d+: |: (?:command )?not found$|command not found: |: No module named |is not recognized as "
    r"|不是内部或外部命令|: (?:[Pp]ermission denied|[Oo]peration not permitted)$"
)
_SHUT_OUT = ("operation not permitted", "error connecting", "cannot connect", "could not resolve", "no such host")
# How a program begins its output when it is absent, or is not the flavour that its options were meant for.
_MISUSED = (
    r"(?i)(?:[\w./() -]{1,40}: ?){1,4}(?:command not found|(?:illegal|invalid|unrecogni[sz]ed|unknown|unexpected) "
    r"(?:option|argument|flag|primary|predicate)|-\w+: unknown primary)|sed: \d+: \""
    r"|.{0,80}(?:is not recognized as |不是内部或外部命令)"
)


def has_failed(step: Step) -> bool:
    if step.kind != "command":
        return False
    if step.status != "failed" and not _may_hide_a_failure(step):
        return False
    from expcap.shell.actions import actions, only_looks

    output = _both_ends(step.output)
    if only_looks(step.text):
        return _could_not_look(step, output)
    if step.status == "failed":
        last = actions(step.text)[-1]
        is_the_probes_status = last.is_probe and not last.fed_by  # As of a closing grep that finds nothing.
        return not is_the_probes_status or shows_failure(output)
    return not _prints_other_text(actions(step.text), output) and shows_failure(output)


def _may_hide_a_failure(step: Step) -> bool:
    """Return whether a command that the host does not report as failed needs a closer look."""
    is_compound = "|" in step.text or ";" in step.text or "\n" in step.text
    if step.status == "passed" and not is_compound:
        return False
    return _has_cue(_both_ends(step.output))


def _both_ends(output: str) -> str:
    if len(output) < 2 * _SCANNED:
        return output
    return f"{output[:_SCANNED]}\n{output[-_SCANNED:]}"


def _has_cue(output: str) -> bool:
    lower = output.lower()
    return any(cue in lower for cue in _CUES)


def _could_not_look(step: Step, output: str) -> bool:
    """Judge a line of probes by how its output opens. The rest is some file's text, and may say anything."""
    opening = output[:_OPENING]
    if step.status == "failed" and any(sign in opening.lower() for sign in _SHUT_OUT):
        return True
    return _has_cue(output) and re.match(_MISUSED, _printable(opening).lstrip()) is not None


def _prints_other_text(found: tuple[Action, ...], output: str) -> bool:
    """Return whether the output includes a file or a commit message, which may speak of any error."""
    shows_files = any(action.is_probe and not action.fed_by for action in found)
    echoes_message = found[-1].goal == ("git", "commit") and output.startswith("[")
    return shows_files or echoes_message


@lru_cache(maxsize=1000)  # Each stage of learning asks about the same steps.
def shows_failure(output: str) -> bool:
    """Read the output. A runner's own verdict outranks error lines, which passing tests print too."""
    if not _has_cue(output):
        return False
    text = _printable(output)
    if re.search(_SAYS_FAILED, text):
        return True
    shows_error = re.search(_SHOWS_ERROR, text) or re.match(_MISUSED, text)
    return bool(shows_error) and not re.search(_SAYS_PASSED, text)


def _printable(output: str) -> str:
    from expcap.text.strings import printable

    return printable(output)
