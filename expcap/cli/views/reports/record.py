"""A lesson's record, as `status`, `inspect` and `list` put it: its harm, and its trap before and since."""

from __future__ import annotations

from collections.abc import Sequence

from expcap.cli.views.layout import LABEL_WIDTH, day, row, rows, wrap
from expcap.cli.views.terminal import cyan, dim, green, red
from expcap.govern.summary import DeliveryStory
from expcap.report.detail.next_steps import NextStep
from expcap.report.worth.verdict import VERDICTS, MetRate, WorthVerdict
from expcap.text.strings import clip, one_line, plural

SOURCES = {"reported": "as reported", "observed": "as a hook saw it", "timeout": "nobody answered in time"}
_VERDICT_STYLES = {"more_often": red, "less_often": green}
_LONGEST_TASK = 160
_LONGEST_WORDS = 400


def harm(story: DeliveryStory) -> list[str]:
    """Say when and in which task, and quote the reporter."""
    return [_occasion(story), red(_words(story) or "No reason was given.")]


def delivery(story: DeliveryStory) -> list[str]:
    """Say in which task, why it matched, and what came of it."""
    outcome = story["what"]
    if story["source"]:
        outcome += f" ({SOURCES[story['source']]})"
    outcome = f"{outcome} {_words(story)}"
    why = "; ".join(story["why"]) or "not recorded"
    return [
        _occasion(story),
        indented(f"{dim('why:')} {why}"),
        indented(f"{dim('then:')} {red(outcome) if story['signal'] == 'harmed' else outcome}"),
        indented(dim(story["activation_id"])),
    ]


def before_and_since(before: MetRate, since: MetRate) -> str:
    met_since = f"{since['met']:,} of {since['conversations']:,} since"
    return f"{before['met']:,} of {plural(before['conversations'], 'conversation')} before approval, and {met_since}"


def verdict(name: WorthVerdict, count: int = 0) -> str:
    text = f"{count:,} {VERDICTS[name]}" if count else VERDICTS[name]
    return _VERDICT_STYLES.get(name, str)(text)


def prevented(count: int) -> str:
    if not count:
        return ""
    return f"{plural(count, 'failure')} prevented: the agent was warned, followed the lesson, and the command passed."


def indented(text: str) -> str:
    """Wrap a line of a row, with all of it set in under the line above."""
    margin = LABEL_WIDTH + 2
    return "\n".join(line[margin:] for line in wrap(text, " " * (margin + 2)).split("\n"))


def more(total: int, shown: int, what: str = "more") -> str:
    return dim(f"And {total - shown:,} {what}.") if total > shown else ""


def steps(given: Sequence[NextStep]) -> str:
    return rows(*(f"{step['label']}: {cyan(step['command'])}" for step in given))  # Unwrapped, to be pasted.


def harm_row(reports: Sequence[DeliveryStory], total: int) -> str:
    return row("Harm", *(line for story in reports for line in harm(story)), more(total, len(reports), "earlier"))


def _occasion(story: DeliveryStory) -> str:
    parts = [f"in: {clip(story['task'], _LONGEST_TASK)}"] if story["task"] else []
    if story["prompted_by"]:
        parts.append(f"on: {clip(story['prompted_by'], _LONGEST_TASK)}")
    whose = ", a teammate's," if story["pooled"] else ""
    return f"{dim(day(story['at']) + whose)} {'; '.join(parts) or 'the task is not on record'}"


def _words(story: DeliveryStory) -> str:
    return f"“{clip(one_line(story['detail']), _LONGEST_WORDS)}”" if story["detail"] else ""
