"""Does a lesson apply to this task? Only a known mismatch says no."""

from __future__ import annotations

import os
import re
from fnmatch import fnmatchcase
from functools import lru_cache

from expcap.base.errors import ExpcapError
from expcap.base.record import Record
from expcap.model.lesson import Lesson
from expcap.store.files import names as names_in
from expcap.store.workspace import SYSTEM_NAMES, SYSTEMS
from expcap.text import globs
from expcap.text.words import content_words, overlap

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence

    from expcap.store.workspace import Checkout, Workspace


class Situation(Record):
    """What is known of the task at hand."""

    workspace: Workspace
    text: str
    words: set[str]  # Those of the text, in lower case.
    files: list[str]  # Relative to the project.
    phase: str


class _Language(Record):
    """Each field is a list of words, separated by spaces."""

    aliases: str = ""
    endings: str
    manifests: str  # The files that mark a project as using it.


_LANGUAGES = {
    "python": _Language(aliases="py", endings=".py .pyi", manifests="pyproject.toml setup.py requirements.txt"),
    "javascript": _Language(
        aliases="js node nodejs", endings=".js .jsx .mjs .cjs .ts .tsx .mts", manifests="package.json"
    ),
    "typescript": _Language(aliases="ts", endings=".ts .tsx .mts", manifests="package.json tsconfig.json"),
    "go": _Language(aliases="golang", endings=".go", manifests="go.mod"),
    "rust": _Language(endings=".rs", manifests="Cargo.toml"),
    "java": _Language(endings=".java", manifests="pom.xml build.gradle build.gradle.kts"),
    "kotlin": _Language(endings=".kt .kts", manifests="pom.xml build.gradle build.gradle.kts"),
    "ruby": _Language(endings=".rb", manifests="Gemfile"),
    "php": _Language(endings=".php", manifests="composer.json"),
    "swift": _Language(endings=".swift", manifests="Package.swift"),
    "csharp": _Language(aliases="c#", endings=".cs", manifests="global.json"),
    "c": _Language(endings=".c .h", manifests="CMakeLists.txt"),
    "cpp": _Language(aliases="c++", endings=".cc .cpp .hpp .h", manifests="CMakeLists.txt"),
}
_EVERYDAY_WORDS = {"go", "c", "swift", "node"}  # In a task's text, these seldom name a language.
_FRAMEWORK_FAMILIES = (
    "react vue angular svelte",
    "django flask fastapi",
    "express fastify koa nestjs",
    "jest vitest mocha",
    "spring quarkus micronaut",
    "rails sinatra",
    "axum actix rocket",
    "pytorch tensorflow jax",
)
_TASK_TYPES = {
    "fix": "fix bugfix bug debug debugging repair hotfix broken failing fails crash",
    "feature": "feature implementation implement add create",
    "test": "test tests testing coverage",
    "refactor": "refactor refactoring rename cleanup restructure",
    "docs": "docs doc documentation document readme changelog",
    "review": "review audit",
    "release": "release deploy deployment publish",
    "migration": "migration migrate upgrade",
}
_MANIFEST_LEVELS = 3  # The root and two levels below it, where a monorepo keeps its parts.
_MOST_FOLDERS = 60
_MOST_TEXT = 5000
_LIKE_A_COUNTEREXAMPLE = 0.6


def mismatch(lesson: Lesson, workspace: Workspace, text: str, files: Sequence[str], phase: str = "") -> str:
    """Return why the lesson does not apply, or "". `files` are relative to the project."""
    text = text[:_MOST_TEXT]
    situation = Situation(
        workspace=workspace,
        text=text,
        words=set(re.findall(r"[\w#+]+", text.lower())),
        # A folder says too little about paths or language.
        files=[file for file in files if not os.path.isdir(os.path.join(workspace.root, file))],
        phase=phase,
    )
    for key in lesson.scope_keys():
        if reason := SCOPE_TESTS[key](lesson, situation):
            return reason
    return ""


def unmet_condition(applies_when: Sequence[str], workspace: Checkout) -> str:
    """Return the condition in `applies_when` that does not hold here, or "".

    Conditions of one kind are alternatives. Any but `os:`, `exists:` and `branch:` is the reader's to judge.
    """
    tests: dict[str, Callable[[str], bool]] = {
        "os": lambda name: SYSTEMS.get(name.lower(), name.lower()) == workspace.system,
        "exists": lambda path: os.path.lexists(os.path.join(workspace.root, path)),
        "branch": lambda glob: _may_be_on_branch(workspace, glob),
    }
    alternatives = conditions_by_kind(applies_when)
    for kind, test in tests.items():
        if kind in alternatives and not any(map(test, alternatives[kind])):
            return f"{kind}: {', '.join(alternatives[kind])}"
    return ""


def conditions_by_kind(applies_when: Sequence[str]) -> dict[str, list[str]]:
    by_kind: dict[str, list[str]] = {}
    for condition in applies_when:
        kind, _, given = condition.partition(":")
        by_kind.setdefault(kind.strip().lower(), []).extend(value.strip() for value in given.split(","))
    return by_kind


def unknown_systems(applies_when: Sequence[str]) -> list[str]:
    """Return the names in `os:` conditions that no machine answers to."""
    names = (name.lower() for name in conditions_by_kind(applies_when).get("os", ()))
    return [name for name in names if SYSTEMS.get(name, name) not in SYSTEM_NAMES]


def _may_be_on_branch(workspace: Checkout, glob: str) -> bool:
    """Where the branch cannot be told the condition holds, or a failing git would lift a `deny`."""
    branch = workspace.repository.branch() if workspace.repository else ""
    return not branch or fnmatchcase(branch, glob.removeprefix("refs/heads/"))


def _test_paths(lesson: Lesson, situation: Situation) -> str:
    if not situation.files or any(globs.matches(glob, file) for glob in lesson.paths for file in situation.files):
        return ""
    return f"is for {', '.join(lesson.paths)}"


def _test_languages(lesson: Lesson, situation: Situation) -> str:
    in_use = _languages_of_files(situation.files) or _languages_of_project(situation.workspace)
    in_use |= _languages_named(situation.words - _EVERYDAY_WORDS)
    wanted = [_languages_named({name.lower()}) for name in lesson.languages]
    return f"is for {', '.join(lesson.languages)}" if _is_known_mismatch(wanted, in_use) else ""


def _test_frameworks(lesson: Lesson, situation: Situation) -> str:
    if all(_uses_a_rival_of(name.lower(), situation) for name in lesson.frameworks):
        return f"is for {', '.join(lesson.frameworks)}"
    return ""


def _test_task_types(lesson: Lesson, situation: Situation) -> str:
    current = _task_types_named([*situation.words, situation.phase])
    wanted = [_task_types_named(re.findall(r"[a-z]+", name.lower())) for name in lesson.task_types]
    return f"is for {', '.join(lesson.task_types)} tasks" if _is_known_mismatch(wanted, current) else ""


def _test_conditions(lesson: Lesson, situation: Situation) -> str:
    unmet = unmet_condition(lesson.applies_when, situation.workspace)
    return f"applies only when {unmet}" if unmet else ""


def _test_counterexamples(lesson: Lesson, situation: Situation) -> str:
    words = set(content_words(situation.text))
    against = _likeness(words, lesson.counterexamples)
    if against >= _LIKE_A_COUNTEREXAMPLE and against > _likeness(words, lesson.examples):
        return "names this task as a counterexample"
    return ""


# One test for each key whose role narrows. It runs if the lesson has that key, and returns a mismatch or "".
SCOPE_TESTS: dict[str, Callable[[Lesson, Situation], str]] = {
    "paths": _test_paths,
    "languages": _test_languages,
    "frameworks": _test_frameworks,
    "task_types": _test_task_types,
    "applies_when": _test_conditions,
    "counterexamples": _test_counterexamples,
}


def _is_known_mismatch(wanted: list[set[str]], present: set[str]) -> bool:
    """Return whether both sides were recognised and share nothing. `wanted` has a set for each of a key's values."""
    return bool(present) and all(names and names.isdisjoint(present) for names in wanted)


def _likeness(words: set[str], prompts: Iterable[str]) -> float:
    return max((overlap(words, set(content_words(prompt))) for prompt in prompts), default=0)


def _task_types_named(words: Iterable[str]) -> set[str]:
    stems = set(content_words(" ".join(words)))
    return {name for name, cues in _TASK_TYPES.items() if stems.intersection(content_words(cues))}


def _languages_named(words: set[str]) -> set[str]:
    return {name for name, language in _LANGUAGES.items() if words & {name, *language.aliases.split()}}


def _languages_of_files(files: Sequence[str]) -> set[str]:
    endings = {"." + file.rpartition(".")[2] for file in files if "." in file}
    return {name for name, language in _LANGUAGES.items() if endings.intersection(language.endings.split())}


def _languages_of_project(workspace: Workspace) -> set[str]:
    present = {os.path.basename(path) for path in _manifests(workspace)}
    return {name for name, language in _LANGUAGES.items() if present.intersection(language.manifests.split())}


def _uses_a_rival_of(framework: str, situation: Situation) -> bool:
    """Return whether the task or, if it names none of the family, the project uses only another of its family."""
    for names in _FRAMEWORK_FAMILIES:
        family = set(names.split())
        if framework in family:
            in_use = (family & situation.words) or (family & _manifest_words(situation.workspace))
            return bool(in_use) and framework not in in_use
    return False


# Each call of the API opens a new Workspace, so these two caches never outlive one call.
@lru_cache(maxsize=1)
def _manifests(workspace: Workspace) -> tuple[str, ...]:
    """Return the paths of the project's manifests, from its root."""
    known = {name for language in _LANGUAGES.values() for name in language.manifests.split()}
    found = []
    folders = [""]
    for _ in range(_MANIFEST_LEVELS):
        paths = []
        for folder in folders[:_MOST_FOLDERS]:
            paths += [folder + name for name in sorted(names_in(os.path.join(workspace.root, folder)))]
        found += [path for path in paths if os.path.basename(path) in known]
        folders = [f"{path}/" for path in paths if _may_hold_a_part(path)]
    return tuple(found)


@lru_cache(maxsize=1)
def _manifest_words(workspace: Workspace) -> frozenset[str]:
    words: set[str] = set()
    for manifest in _manifests(workspace):
        try:
            words.update(re.findall(r"\w+", workspace.read(manifest).lower()))
        except ExpcapError:
            continue
    return frozenset(words)


def _may_hold_a_part(path: str) -> bool:
    return "." not in path and "node_modules" not in path
