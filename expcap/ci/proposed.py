"""What this checkout's files propose, against the branch that they would be merged into."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping

from expcap.base.errors import ExpcapError, FormatError, UsageError
from expcap.base.record import Record
from expcap.govern.standing import declared_end
from expcap.model.lesson import Lesson
from expcap.store import files
from expcap.store.git import Repository
from expcap.store.lessons.sources import LessonFolder, is_lesson_file, parse_committed
from expcap.store.workspace import CONTROL, LESSONS, PROPOSALS, REJECTIONS, Workspace

_TARGET_VARIABLES = ("GITHUB_BASE_REF", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME", "BITBUCKET_PR_DESTINATION_BRANCH")
_USUAL_TARGETS = ("origin/HEAD", "origin/main", "origin/master", "main", "master")


class Base(Record):
    ref: str = ""
    commit: str = ""  # Empty if this clone does not have it.
    is_tip: bool = False  # The clone is too shallow to know where the branch left it.


class LessonChange(Record):
    """`before` is None for a new lesson, and `after` for a removed one."""

    before: Lesson | None
    after: Lesson | None
    heir: Lesson | None = None  # The lesson in use that a removed one was merged into, or that says the same.


def require_something_to_check(workspace: Workspace, environ: Mapping[str, str]) -> None:
    """A check that looks in the wrong place must not pass."""
    tracked = workspace.repository.text("ls-files", "-t", "--", workspace.path(CONTROL)) if workspace.repository else ""
    if any(line.startswith("S ") for line in tracked.splitlines()):
        raise ExpcapError("the sparse checkout leaves out some of .expcap; run `git sparse-checkout disable`")
    if files.names(workspace.path(LESSONS)) or files.names(workspace.path(PROPOSALS)):
        return
    if below := projects_below(workspace):
        raise ExpcapError(f"{workspace.root} has no lessons, but {below[0]} has; give that as --workspace")
    if environ.get("CI") and not workspace.holds(CONTROL):
        cure = "check out the project first, or give --workspace"
        raise ExpcapError(f"{workspace.root} has no {CONTROL}, so there is nothing to check; {cure}")


def projects_below(workspace: Workspace) -> list[str]:
    """Return the folders in this one whose own lessons git tracks, as in a monorepo."""
    repository = workspace.repository
    if not repository:
        return []
    tracked = repository.text("ls-files", "-z", "--", f":(glob)**/{LESSONS}/*").split("\0")
    folders = {workspace.relative(path.rpartition(LESSONS)[0], repository.root) for path in filter(None, tracked)}
    return sorted(folder for folder in folders if folder != "." and not os.path.isabs(folder))


def find_base(workspace: Workspace, environ: Mapping[str, str], given: str = "") -> Base:
    """Return where the branch left its target. A shallow clone may not know that, and then takes the target's tip."""
    repository = workspace.repository
    if not repository:
        return Base()
    targets = [f"origin/{environ[name]}" for name in _TARGET_VARIABLES if environ.get(name)]
    refs = [given] if given else targets or list(filter(None, [workspace.trusted_ref])) or list(_USUAL_TARGETS)
    if not given and environ.get("GITHUB_REF", "").endswith("/merge") and (parent := repository.commits(["HEAD^1"])[0]):
        return Base(ref=refs[0], commit=parent)  # The target may have moved on since this trial merge was made.
    for ref in refs:
        if tip := repository.resolve(ref) or (given and repository.commits([ref])[0]):
            fork = repository.text("merge-base", tip, "HEAD")
            return Base(ref=ref, commit=fork or tip, is_tip=not fork)
    if given:
        raise UsageError(f"this clone has no {given}; run `{repository.fetch_command(given)}`")
    return Base(ref=refs[0] if len(refs) == 1 else "")


def lesson_changes(workspace: Workspace, base: Base, lessons: Mapping[str, Lesson]) -> list[LessonChange]:
    """Compare the readable lessons of the working tree, given by file, with the base's. With no base, all are new."""
    before = _committed(workspace, workspace.repository, base.commit) if workspace.repository and base.commit else {}
    before, lessons = _as_they_hold(before), _as_they_hold(lessons)
    on_disk = LessonFolder("project", workspace.path(LESSONS)).listing()
    gone = {file: lesson for file, lesson in before.items() if file not in on_disk}
    by_wording = {lesson.wording_digest: file for file, lesson in gone.items()}
    changes = []
    for file, lesson in sorted(lessons.items()):
        earlier = before.get(file) or gone.pop(by_wording.pop(lesson.wording_digest, ""), None)
        if earlier != lesson:
            changes.append(LessonChange(before=earlier, after=lesson))
    if gone:
        changes += _removals(gone.values(), lessons.values())
    return changes


def _removals(gone: Iterable[Lesson], kept: Iterable[Lesson]) -> list[LessonChange]:
    in_use = [lesson for lesson in kept if lesson.status == "active"]
    heirs = {key: lesson for lesson in in_use for key in (*lesson.subjects, lesson.compact_hint)}
    return [
        LessonChange(before=lesson, after=None, heir=heirs.get(lesson.id) or heirs.get(lesson.compact_hint))
        for lesson in gone
    ]


def rejection_changes(workspace: Workspace, base: Base) -> tuple[set[str], set[str]]:
    """Return the names of the rejections that the working tree adds, and of those that it takes back."""
    folder = workspace.path(REJECTIONS)
    before = set(workspace.repository.tree(base.commit, folder)) if workspace.repository and base.commit else set()
    now = set(files.names(folder))
    return now - before, before - now


def _as_they_hold(lessons: Mapping[str, Lesson]) -> dict[str, Lesson]:
    """Mark as deprecated the lessons that have expired or are superseded, since their own files do not show it."""
    superseded = {name for lesson in lessons.values() if not declared_end(lesson) for name in lesson.supersedes}
    return {
        file: lesson.replace(status="deprecated") if lesson.id in superseded or _has_expired(lesson) else lesson
        for file, lesson in lessons.items()
    }


def _has_expired(lesson: Lesson) -> bool:
    end = declared_end(lesson)
    return bool(end and end.code == "expired")


def _committed(workspace: Workspace, repository: Repository, commit: str) -> dict[str, Lesson]:
    tree = repository.tree(commit, workspace.path(LESSONS))
    blobs = {file: blob for file, blob in tree.items() if is_lesson_file(file)}
    lessons = {}
    for file, data in zip(blobs, repository.blobs(list(blobs.values()))):
        try:
            lessons[file] = parse_committed(file, data)
        except FormatError:
            continue  # It was not in use, so what mends it is new.
    return lessons
