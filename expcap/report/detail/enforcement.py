"""Could the project's own tooling do a lesson's job? A tool holds for people and CI too, and costs no context."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from typing import Literal, TypedDict

from expcap.capture.advice import recommended
from expcap.model.lesson import Lesson
from expcap.shell.actions import CHECKS, Action, actions
from expcap.text.strings import sentences

EnforcedBy = Literal["lint rule", "script", "config", "hook"]

# For each sort of tooling: the files that show which one a project has, and how to say it there.
_HOOK_FILES = (".pre-commit-config.yaml", "lefthook.yml", ".lefthook.yml", "hk.pkl", ".husky", ".githooks")
_RUNNERS = {
    "Makefile": "a target in Makefile",
    "justfile": "a recipe in justfile",
    "Taskfile.yml": "a task in Taskfile.yml",
    "mise.toml": "a task in mise.toml",
    "package.json": "a script in package.json",
}
_ENVIRONMENTS = ("mise.toml", ".mise.toml", ".envrc", ".devcontainer")
_TOOL_LISTS = ("mise.toml", ".mise.toml", ".tool-versions", "flake.nix", "Brewfile", ".devcontainer")
_BANS = {
    (".py", "pyproject.toml"): "Ruff's `banned-api` (TID251)",
    (".js", "package.json"): "ESLint's `no-restricted-syntax` or `no-restricted-imports`",
    (".ts", "tsconfig.json"): "ESLint's `no-restricted-syntax` or `no-restricted-imports`",
    (".rs", "Cargo.toml"): "Clippy's `disallowed-methods`",
    (".go", "go.mod"): "golangci-lint's `forbidigo`",
}
_DEFAULT_OPTIONS = {
    "pytest": "`addopts` in pytest's configuration",
    "cargo": "an `[alias]` in .cargo/config.toml",
    "go": "`GOFLAGS`",
    "mvn": ".mvn/maven.config",
    "mypy": "mypy's configuration",
    "tsc": "tsconfig.json",
}
_PACKAGE_MANAGERS = "npm|pnpm|yarn|bun"

_NEVER = r"(?i)\b(?:never|do not|don['’]t|avoid|no longer)"
_BANNED_CODE = rf"{_NEVER} (?:us|call|import|add|leav|writ|commit)\w* `([\w.$!:]+(?:\(.*?\))?)`"
_GUARDED_FILE = rf"{_NEVER} (?:hand-)?(?:edit|chang|modify|touch)\w* (?:files (?:in|under) )?`([^` ]*[/.][^` ]*)`"
_BUILT_IN = ("any", "eval", "exec", "print", "var")  # Any other plain word may as well be a program's name.
_COMES_FIRST = (
    r"(?i)\brun (?:`(?P<quoted>[^`]+)`[^.`]{0,30}?|(?P<bare>(?:make|just|task|npm|pnpm|yarn|cargo|go|docker|\./\S+)"
    r"(?: [\w./=:-]+){0,4}?)) (?P<when>(?:before|first|after)\b.*)"
)
_TOLD_TO_RUN = r"(?i)\b(?:run|use|apply|format\b[^.`]{0,30} (?:with|using)|and|then) `([^`]+)`"
_BEFORE_SHARING = r"(?i)before (?:you |a |each |every |any |`git )?(?:commit|push)"
_INSTEAD = r"(?i)\b(?:use|run) `(?P<right>[^`]+)`,? (?:not|never|instead of|rather than) `(?P<wrong>[^`]+)`"
_OPTION_NEEDED = r"\bPass `(?P<option>-[^`]+)` to `(?P<command>[^`]+)`"
_VARIABLE = (
    r"\b(?:[Ss]et|[Ee]xport) `?([A-Z][A-Z0-9]*_[A-Z0-9_]+|[A-Z]{2,}(?==))"
    r"|\b(?i:run|use|prefix)\b(?:(?:[^.`]|`[^`]+`){0,60}? (?:with|as))? `([A-Z][A-Z0-9_]+)=[^`]*`"
)
_FOLDER = r"^Run `(?P<command>[^`]+)` from (?P<place>`[^`]+`|the [\w' ]+)"
_LINT_RULE = r"^Follow the (.+) lint rule"
_RULE_NAME = r"(?!TS\d|E0\d{3}|CS\d)[A-Z]{1,4}\d{3,4}|clippy::\w+|(?:@?[\w-]+/)?(?:no|prefer)-[\w-]+"  # No compiler's.
_NOT_FOUND = r"([\w.+-]+): command not found|command not found: ([\w.+-]+)"


class Enforcement(TypedDict):
    means: EnforcedBy
    how: str


def enforcements(lesson: Lesson, root: str) -> list[Enforcement]:
    """Return the ways that its keys and its wording point to. Most advice needs judgement, and has none."""
    tooling = _Tooling(root)
    rules = (_of_code, _of_refusals, _of_surroundings, _of_order, _of_invocation)
    ways = [way for rule in rules for way in rule(lesson, tooling)]
    if lesson.check:
        ways.append(("hook", f"Run its check, `{lesson.check}`, in {tooling.hook} or in CI."))
    return [{"means": means, "how": how} for means, how in dict.fromkeys(ways)]


_Ways = Iterator[tuple[EnforcedBy, str]]


class _Tooling:
    """What this project has already."""

    def __init__(self, root: str) -> None:
        self._root = root

    def first_of(self, *names: str) -> str:
        return next((name for name in names if os.path.exists(os.path.join(self._root, name))), "")

    @property
    def hook(self) -> str:
        found = self.first_of(*_HOOK_FILES)
        return f"a pre-commit hook ({found})" if found else "a pre-commit hook"

    @property
    def task(self) -> str:
        return _RUNNERS.get(self.first_of(*_RUNNERS), "a wrapper script")

    def ban(self, paths: tuple[str, ...]) -> str:
        """Name the linter for the lesson's files or, if it has none, for the project's one language."""
        for_files = {rule for (suffix, _), rule in _BANS.items() if any(suffix in path for path in paths)}
        fitting = for_files or {rule for (_, manifest), rule in _BANS.items() if self.first_of(manifest)}
        search = f"a search in {self.hook}"
        return f"{fitting.pop()}, or {search}" if len(fitting) == 1 else search


def _of_code(lesson: Lesson, tooling: _Tooling) -> _Ways:
    text = lesson.compact_hint
    code = [name for name in re.findall(_BANNED_CODE, text) if not name.isalpha() or name in _BUILT_IN]
    if banned := lesson.warn_text or code:
        yield "lint rule", f"Forbid {_listed(banned)} with {tooling.ban(lesson.paths)}."
    if guarded := lesson.warn_paths or re.findall(_GUARDED_FILE, text):
        yield "hook", f"Refuse edits to {_listed(guarded)} in {tooling.hook}, or have CI generate and compare them."
    rules = re.findall(_LINT_RULE, lesson.title) or [
        error for error in lesson.errors if re.fullmatch(_RULE_NAME, error)
    ]
    if rules:
        yield "hook", f"The linter has {_listed(rules)} already. Run it, with its fixes on, in {tooling.hook}."


def _of_refusals(lesson: Lesson, tooling: _Tooling) -> _Ways:
    for pattern in (*lesson.deny, *(() if lesson.errors else lesson.warn)):
        if pattern.startswith("git push"):
            yield "config", f"Protect the branch on the server, which refuses `{pattern}` from anyone."
        elif pattern.startswith("git commit"):
            yield "hook", f"Run the commit hooks in CI too, where `{pattern}` cannot get round them."
        elif pattern in lesson.deny:
            yield "config", f"Deny `{pattern}` in the permission rules of each agent's project settings."


def _of_surroundings(lesson: Lesson, tooling: _Tooling) -> _Ways:
    text = _what_to_do(lesson)
    if variables := [told or shown for told, shown in re.findall(_VARIABLE, text)]:
        where = tooling.first_of(*_ENVIRONMENTS) or f"{tooling.task} that runs the command"
        yield "config", f"Set {_listed(variables)} in {where}."
    if missing := [first or second for error in lesson.errors for first, second in re.findall(_NOT_FOUND, error)]:
        where = tooling.first_of(*_TOOL_LISTS) or "a set-up script or a dev container"
        yield "config", f"Provide {_listed(missing)} through {where}, so that every checkout has it on PATH."
    if name := _chosen_package_manager(lesson):
        yield "config", f"In package.json, set `packageManager` to {name}, and `preinstall` to `npx only-allow {name}`."


def _of_order(lesson: Lesson, tooling: _Tooling) -> _Ways:
    told = re.findall(_TOLD_TO_RUN, _what_to_do(lesson))  # A formatter that is only mentioned may be the fault.
    formatters = [advice for advice in recommended(lesson) if advice in told and _first_action(advice, "format")]
    order = re.search(_COMES_FIRST, _what_to_do(lesson))
    first = (order["quoted"] or order["bare"]) if order else ""
    if formatters:
        yield "hook", f"Run `{formatters[0]}` in {tooling.hook}, or after each edit in your agent's own hooks."
    elif order and _first_action(first):
        if re.match(_BEFORE_SHARING, order["when"]):
            yield "hook", f"Run `{first}` in {tooling.hook}."
        else:
            yield "script", f"Make `{first}` run by itself when it is needed, from {tooling.task}."


def _of_invocation(lesson: Lesson, tooling: _Tooling) -> _Ways:
    text = _what_to_do(lesson)
    if needed := re.search(_OPTION_NEEDED, text):
        action = _first_action(needed["command"])
        where = _DEFAULT_OPTIONS.get(action.tool if action else "")
        means: EnforcedBy = "config" if where else "script"
        yield means, f"Make `{needed['option']}` the default for `{needed['command']}`, in {where or tooling.task}."
    if folder := re.match(_FOLDER, text):
        yield "script", f"Add {tooling.task} that runs `{folder['command']}` from {folder['place']}."
    swap = re.search(_INSTEAD, lesson.compact_hint)
    wrong = _first_action(swap["wrong"]) if swap and not _chosen_package_manager(lesson) else None
    if swap and wrong and wrong.purpose in (*CHECKS, "build") and _first_action(swap["right"]):
        yield "config", f"Configure `{swap['wrong']}` to do what `{swap['right']}` does, or to stop and name it."


def _what_to_do(lesson: Lesson) -> str:
    """Return its advice, with each sentence cut off where it turns to what not to do."""
    return " ".join(re.split(_NEVER, sentence)[0] for sentence in sentences(lesson.compact_hint))


def _chosen_package_manager(lesson: Lesson) -> str:
    """Return the one that it says to use, if that is always, or in place of another."""
    chosen = re.search(rf"(?i)\b(always )?use `?({_PACKAGE_MANAGERS})\b", _what_to_do(lesson))
    named = set(re.findall(rf"\b(?:{_PACKAGE_MANAGERS})\b", lesson.compact_hint.lower()))
    return chosen[2].lower() if chosen and (chosen[1] or len(named) > 1) else ""


def _first_action(line: str, purpose: str = "") -> Action | None:
    """Return the first program of a line that does work, and has this purpose if one is given."""
    working = [action for action in actions(line) if action.does_work and not line.startswith("-")]
    return next((action for action in working if purpose in ("", action.purpose)), None)


def _listed(texts: tuple[str, ...] | list[str]) -> str:
    return ", ".join(f"`{text}`" for text in dict.fromkeys(texts))
