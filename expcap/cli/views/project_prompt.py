"""The stable rules, and what a change to them did."""

from __future__ import annotations

from typing import Literal

from expcap.cli.command import Result
from expcap.cli.views.terminal import advice, dim, yellow
from expcap.govern.stable_rules import LEAST_HELPED, RuleChange, StableRule, SuggestedRule
from expcap.store.workspace import PROJECT_PROMPT
from expcap.text.strings import plural


def status(rules: list[StableRule], suggestions: list[SuggestedRule], outdated_files: list[str]) -> Result:
    lines = [_rule(rule, rule["stale"]) for rule in rules]
    if not rules:
        lines.append(f"{PROJECT_PROMPT} has no managed rules.")
    if suggestions:
        lines.append(advice(f"{plural(len(suggestions), 'suggestion')}: see `expcap project-prompt suggest`."))
    if outdated_files:
        lines.append(advice(f"Out of date: {', '.join(outdated_files)}. Run `expcap project-prompt sync`."))
    data = {"rules": rules, "suggestions": suggestions, "outdated_files": outdated_files}
    return Result(data=data, text="\n".join(lines))


def suggested(suggestions: list[SuggestedRule]) -> Result:
    text = "\n".join(map(_rule, suggestions)) or f"No lesson is ready: a rule must have helped {LEAST_HELPED} times."
    return Result(data={"suggestions": suggestions}, text=text)


def changed(
    action: Literal["apply", "archive"], changes: list[RuleChange], changed_files: list[str], outdated_files: list[str]
) -> Result:
    done = "applied" if action == "apply" else "archived"
    data = {done: [change.lesson_id for change in changes], "changed": changed_files}
    text = f"{done.capitalize()} {plural(len(changes), 'rule')}. {_files(changed_files, outdated_files)}"
    return Result(data=data, text=text)


def synced(changed_files: list[str], outdated_files: list[str]) -> Result:
    return Result(data={"changed": changed_files}, text=_files(changed_files, outdated_files))


def _rule(rule: SuggestedRule, why_stale: str = "") -> str:
    text = f"{rule['rule']}\n  {dim(rule['asset_id'])}"
    if why_stale:
        text += yellow(f"  stale: {why_stale}")
    return text


def _files(changed_files: list[str], outdated_files: list[str]) -> str:
    text = f"Changed {', '.join(changed_files)}." if changed_files else "No file changed."
    if outdated_files:
        text += advice(" Run `expcap project-prompt sync` to refresh the bridge files.")
    return text
