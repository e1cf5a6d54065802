"""Does a lesson apply to this task? Only a known mismatch says no."""

from __future__ import annotations

import os
import re
import sys
from fnmatch import fnmatchcase

from expcap.base.errors import ExpcapError
from expcap.model.lesson import Lesson
from expcap.store.files import names as names_in
from expcap.text import globs
from expcap.text.words import content_words, overlap

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence

    from expcap.store.workspace import Workspace

# Language: other names, file endings, and the files that mark a project as using it.
_LANGUAGES = {
    "python": ("py", ".py .pyi", "pyproject.toml setup.py requirements.txt"),
    "javascript": ("js node nodejs", ".js .jsx .mjs .cjs .ts .tsx .mts", "package.json"),
    "typescript": ("ts", ".ts .tsx .mts", "package.json tsconfig.json"),
    "go": ("golang", ".go", "go.mod"),
    "rust": ("", ".rs", "Cargo.toml"),
    "java": ("", ".java", "pom.xml build.gradle build.gradle.kts"),
    "kotlin": ("", ".kt .kts", "pom.xml build.gradle build.gradle.kts"),
    "ruby": ("", ".rb", "Gemfile"),
    "php": ("", ".php", "composer.json"),
    "swift": ("", ".swift", "Package.swift"),
    "csharp": ("c#", ".cs", "global.json"),
    "c": ("", ".c .h", "CMakeLists.txt"),
    "cpp": ("c++", ".cc .cpp .hpp .h", "CMakeLists.txt"),
}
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
_SYSTEMS = {"linux": "linux", "darwin": "macos", "win32": "windows"}
_MOST_FOLDERS = 60
_LIKE_A_COUNTEREXAMPLE = 0.6


def mismatch(lesson: Lesson, workspace: Workspace, text: str, files: Sequence[str], phase: str = "") -> str:
    """Why the lesson does not apply, or nothing. `files` are relative to the project."""
    said = set(re.findall(r"[\w#+]+", text[:5000].lower()))
    # A folder says too little about paths or language.
    files = [file for file in files if not os.path.isdir(os.path.join(workspace.root, file))]
    if lesson.paths and files and not any(globs.matches(glob, file) for glob in lesson.paths for file in files):
        return f"is for {', '.join(lesson.paths)}"
    if lesson.languages and _other_language(lesson.languages, workspace, said, files):
        return f"is for {', '.join(lesson.languages)}"
    if lesson.frameworks and all(_other_framework(name.lower(), workspace, said) for name in lesson.frameworks):
        return f"is for {', '.join(lesson.frameworks)}"
    if lesson.task_types and _other_task_type(lesson.task_types, said | {phase}):
        return f"is for {', '.join(lesson.task_types)} tasks"
    if unmet := unmet_condition(lesson, workspace):
        return f"applies only when {unmet}"
    if lesson.counterexamples:
        words = set(content_words(text[:5000]))
        against = _likeness(words, lesson.counterexamples)
        if against >= _LIKE_A_COUNTEREXAMPLE and against > _likeness(words, lesson.examples):
            return "names this task as a counterexample"
    return ""


def unmet_condition(lesson: Lesson, workspace: Workspace) -> str:
    """Conditions of one kind are alternatives. Any but `os:`, `exists:` and `branch:` is the reader's to judge."""
    tests: dict[str, Callable[[str], bool]] = {
        "os": lambda name: name.lower() in (sys.platform, _SYSTEMS.get(sys.platform)),
        "exists": lambda path: os.path.lexists(os.path.join(workspace.root, path)),
        "branch": lambda glob: not workspace.repository or fnmatchcase(workspace.repository.branch(), glob),
    }
    parts = [condition.partition(":") for condition in lesson.applies_when]
    for kind, test in tests.items():
        values = [value.strip() for key, _, given in parts if key.strip().lower() == kind for value in given.split(",")]
        if values and not any(map(test, values)):
            return f"{kind}: {', '.join(values)}"
    return ""


def _likeness(words: set[str], prompts: Iterable[str]) -> float:
    return max((overlap(words, set(content_words(prompt))) for prompt in prompts), default=0)


def _other_language(wanted: Sequence[str], workspace: Workspace, said: set[str], files: Sequence[str]) -> bool:
    def named(words: set[str]) -> set[str]:
        return {name for name, (aliases, _, _) in _LANGUAGES.items() if words & {name, *aliases.split()}}

    own = [named({name.lower()}) for name in wanted]
    in_use = {
        name for name, (_, endings, _) in _LANGUAGES.items() for file in files if file.endswith(tuple(endings.split()))
    }
    if not in_use:
        present = {os.path.basename(path) for path in _manifests(workspace)}
        in_use = {name for name, (_, _, markers) in _LANGUAGES.items() if present & set(markers.split())}
    in_use |= named(said - {"go", "c", "swift", "node"})
    return bool(in_use) and all(own) and not any(names & in_use for names in own)


def _manifests(workspace: Workspace) -> list[str]:
    """Those of the root and of two levels below it, where a monorepo keeps its parts."""
    markers = {marker for _, _, names in _LANGUAGES.values() for marker in names.split()}
    found, folders = [], [""]
    for _ in range(3):
        paths = [
            f"{folder}{name}" for folder in folders for name in sorted(names_in(os.path.join(workspace.root, folder)))
        ]
        found += [path for path in paths if os.path.basename(path) in markers]
        folders = [f"{path}/" for path in paths if "." not in path and "node_modules" not in path][:_MOST_FOLDERS]
    return found


def _other_framework(name: str, workspace: Workspace, said: set[str]) -> bool:
    family = next((set(family.split()) for family in _FRAMEWORK_FAMILIES if name in family.split()), set())
    if not said & family:
        said = set()
        for manifest in _manifests(workspace) if family else ():
            try:
                said |= set(re.findall(r"\w+", workspace.read(manifest).lower()))
            except ExpcapError:
                continue
    return name not in said and bool(said & family)


def _other_task_type(wanted: Sequence[str], said: set[str]) -> bool:
    def types(words: set[str]) -> set[str]:
        stems = set(content_words(" ".join(words)))
        return {name for name, cues in _TASK_TYPES.items() if stems.intersection(content_words(cues))}

    own = [types(set(re.findall(r"[a-z]+", name.lower()))) for name in wanted]
    current = types(said)
    return bool(current) and all(own) and not any(names & current for names in own)
