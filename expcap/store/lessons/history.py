"""What git remembers of the lesson and rejection files, read once and then only as far as new commits go."""

from __future__ import annotations

import json
import os
from contextlib import suppress

from expcap.base.errors import FormatError
from expcap.store import files
from expcap.store.git import Repository
from expcap.store.workspace import LESSONS, REJECTIONS, Workspace

_CACHE = "expcap-blobs-{}.json"


class ControlHistory:
    """The history that has authority: the trusted ref's if there is one, else HEAD's. It may raise GitError."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._commit = ""
        self._blobs: dict[str, list[str]] = {}  # Oldest first, by the path from the repository's root.
        self._first_commits: dict[str, str] = {}  # By blob.
        if workspace.repository:
            self._catch_up(workspace.repository)

    def ever_in(self, folder: str) -> dict[str, str]:
        """Return the last blob of each file that the folder has ever held, by the file's name."""
        repository = self._workspace.repository
        prefix = f"{repository.relative(self._workspace.path(folder))}/" if repository else ""
        names = {path.removeprefix(prefix): blobs for path, blobs in self._blobs.items() if path.startswith(prefix)}
        return {name: blobs[-1] for name, blobs in names.items() if "/" not in name}

    def blobs_of(self, file: str) -> list[str]:
        """Return each text that the file has had, oldest first."""
        repository = self._workspace.repository
        return self._blobs.get(repository.relative(self._workspace.path(file)), []) if repository else []

    def first_commit_with(self, blob: str) -> str:
        """Return the commit that brought this text, under whatever name."""
        return self._first_commits[blob]

    def _catch_up(self, repository: Repository) -> None:
        workspace = self._workspace
        tip = workspace.trusted_commit if workspace.trusted_ref else "HEAD"
        # A deeper fetch changes the past without moving anything.
        depth = files.stamp(os.path.join(repository.common, "shallow"))
        stamp = f"{tip} {repository.ref_stamp('HEAD')}"
        cache = os.path.join(repository.folder, _CACHE.format(workspace.checkout_id))
        with suppress(FormatError, OSError, ValueError, TypeError):
            cached_depth, cached_stamp, *state = json.loads(files.read_bytes(cache, limit=2**30))
            if cached_depth == depth:
                self._commit, self._blobs, self._first_commits = state
                if cached_stamp == stamp:
                    return
        self._walk_to(repository, repository.resolve(tip) if tip else "")
        workspace.keep_derived(cache, json.dumps([depth, stamp, self._commit, self._blobs, self._first_commits]))

    def _walk_to(self, repository: Repository, commit: str) -> None:
        if commit == self._commit:
            return
        if not (commit and self._commit and repository.is_ancestor(self._commit, commit)):
            self._commit, self._blobs, self._first_commits = "", {}, {}
        folders = [self._workspace.path(folder) for folder in (LESSONS, REJECTIONS)]
        for change in repository.file_changes(commit, folders, after=self._commit) if commit else ():
            self._blobs.setdefault(change.path, []).append(change.blob)
            self._first_commits.setdefault(change.blob, change.commit)
        self._commit = commit
