"""Does a lesson apply to this task? Only a known mismatch says no."""

from __future__ import annotations

import os
import re
import sys
from fnmatch import fnmatchcase

from expcap.model import globs
from expcap.model.errors import ExpcapError
from expcap.model.lesson import Lesson
from expcap.model.words import content_words, overlap

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from expcap.store.workspace import Workspace

# Language: other names, file endings, and the files that mark a project as using it.
_LANGUAGES = {
    "python": ("py", ".py .pyi", "pyproject.toml setup.py requirements.txt"),
    "javascript": ("js node nodejs", ".js .jsx .mjs .cjs", "package.json"),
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
_LIKE_A_COUNTEREXAMPLE = 0.6


def mismatch(lesson: Lesson, workspace: Workspace, text: str, files: Sequence[str], phase: str = "") -> str:
    """Why the lesson does not apply, or nothing. `files` are relative to the project."""
    said = set(re.findall(r"[\w#+]+", text[:5000].lower()))
    if lesson.paths and files and not any(globs.matches(glob, file) for glob in lesson.paths for file in files):
        return f"is for {', '.join(lesson.paths)}"
    if lesson.languages and _other_language(lesson.languages, workspace, said, files):
        return f"is for {', '.join(lesson.languages)}"
    if lesson.frameworks and all(_other_framework(name.lower(), workspace, said) for name in lesson.frameworks):
        return f"is for {', '.join(lesson.frameworks)}"
    if lesson.task_types and _other_task_type(lesson.task_types, said | {phase}):
        return f"is for {', '.join(lesson.task_types)} tasks"
    if unmet := [condition for condition in lesson.applies_when if holds(condition, workspace) is False]:
        return f"applies only when {unmet[0]}"
    if lesson.counterexamples:
        words = set(content_words(text[:5000]))
        against = _likeness(words, lesson.counterexamples)
        if against >= _LIKE_A_COUNTEREXAMPLE and against > _likeness(words, lesson.examples):
            return "names this task as a counterexample"
    return ""


def holds(condition: str, workspace: Workspace) -> bool | None:
    """Test `os: NAME`, `exists: PATH` or `branch: GLOB`. Any other condition is for the reader to judge."""
    kind, _, value = (part.strip() for part in condition.partition(":"))
    if kind.lower() == "os":
        return value.lower() in (sys.platform, _SYSTEMS.get(sys.platform))
    if kind.lower() == "exists":
        return os.path.lexists(os.path.join(workspace.root, value))
    if kind.lower() == "branch" and workspace.repository:
        return fnmatchcase(workspace.repository.branch(), value)
    return None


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
        present = set(os.listdir(workspace.root))
        in_use = {name for name, (_, _, markers) in _LANGUAGES.items() if present & set(markers.split())}
    in_use |= named(said - {"go", "c", "swift", "node"})
    return bool(in_use) and all(own) and not any(names & in_use for names in own)


def _other_framework(name: str, workspace: Workspace, said: set[str]) -> bool:
    family = next((set(family.split()) for family in _FRAMEWORK_FAMILIES if name in family.split()), set())
    if not said & family:
        said = set()
        for manifest in (
            {marker for _, _, markers in _LANGUAGES.values() for marker in markers.split()} if family else ()
        ):
            try:
                said |= set(re.findall(r"\w+", workspace.read(manifest).lower()))
            except ExpcapError:
                continue
    return name not in said and bool(said & family)


def _other_task_type(wanted: Sequence[str], said: set[str]) -> bool:
    def types(words: set[str]) -> set[str]:
        return {name for name, cues in _TASK_TYPES.items() if words & set(cues.split())}

    own = [types(set(re.findall(r"[a-z]+", name.lower()))) for name in wanted]
    current = types(said)
    return bool(current) and all(own) and not any(names & current for names in own)
