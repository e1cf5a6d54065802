"""Did a command really fail? Exit codes mislead both ways: a search that finds nothing fails, and `| tail` passes.

The after-tool hook asks this of every command, so nothing is imported or compiled until it is needed.
"""

from __future__ import annotations

import re
from functools import lru_cache

TYPE_CHECKING = False
if TYPE_CHECKING:
    from expcap.model.step import Step

_SCANNED = 3000  # From each end of the output.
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
    if step.status != "failed" and not step.output:
        return False
    if step.status == "passed" and not ("|" in step.text or ";" in step.text or "\n" in step.text):
        return False
    output = step.output if len(step.output) < 2 * _SCANNED else f"{step.output[:_SCANNED]}\n{step.output[-_SCANNED:]}"
    lower = output.lower()
    suspect = any(map(lower.__contains__, _CUES))
    if not suspect and step.status != "failed":
        return False
    from expcap.shell.actions import actions

    found = actions(step.text)
    if all(action.is_probe for action in found):  # Its output is some file's text, and may say anything.
        if step.status == "failed" and any(sign in lower[:300] for sign in _SHUT_OUT):
            return True
        return suspect and re.match(_MISUSED, _plain(output[:300]).lstrip()) is not None
    if step.status == "failed":
        last = found[-1]
        return not last.is_probe or bool(last.fed_by) or (suspect and _shows_failure(_plain(output)))
    shows_files = any(action.is_probe and not action.fed_by for action in found)
    echoes_message = found[-1].goal == ("git", "commit") and output.startswith("[")
    return not (shows_files or echoes_message) and _shows_failure(_plain(output))


@lru_cache(maxsize=1000)  # Each stage of learning asks about the same steps.
def _shows_failure(output: str) -> bool:
    """A runner's own verdict outranks error lines, which passing tests print too."""
    if re.search(_SAYS_FAILED, output):
        return True
    return bool(re.search(_SHOWS_ERROR, output) or re.match(_MISUSED, output)) and not re.search(_SAYS_PASSED, output)


def _plain(output: str) -> str:
    from expcap.text.strings import printable

    return printable(output)
