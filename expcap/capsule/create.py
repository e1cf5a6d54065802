"""Lay out a new capsule, or what an old one lacks. Nothing is ever overwritten."""

from __future__ import annotations

import os
import shutil
from typing import TypedDict

from expcap.base.errors import ExpcapError
from expcap.capsule.build import BuildResult, generate, sweep
from expcap.capsule.folder import INDEX, MANIFEST_SCHEMA, MANIFESTS, REQUIRED, RUNTIME, VENDORED, Capsule
from expcap.store import files, resources

_TEMPLATES = "templates/capsule"
# The file in the capsule, and the resource that it starts as.
_FILES = {
    **{file: f"{_TEMPLATES}/{file}" for file in REQUIRED},
    ".gitignore": f"{_TEMPLATES}/gitignore",
    MANIFEST_SCHEMA: MANIFEST_SCHEMA,
}
_VENDORED_FILES = {"Makefile": f"{_TEMPLATES}/vendored/Makefile", "expcap.py": f"{_TEMPLATES}/vendored/launcher.py"}


class _Layout(TypedDict):
    root: str
    created: list[str]
    kept: list[str]


class InitResult(_Layout, total=False):
    build: BuildResult


def create(capsule: Capsule, *, vendor: bool = False, build: bool = False) -> InitResult:
    if not files.make_private(capsule.root) or not os.path.isdir(capsule.root):
        raise ExpcapError(f"{capsule.root} is not a folder that can be written; name another")
    names = list(_FILES)
    if vendor:
        names += [*_VENDORED_FILES, VENDORED]
    with capsule.lock():
        missing = [name for name in names if not os.path.lexists(os.path.join(capsule.root, name))]
        sweep(capsule)
        # The ignore file goes first, since it covers the others' temporary files.
        for name in sorted(missing, key=lambda name: name != ".gitignore"):
            _add(capsule, name)
        for folder in (RUNTIME, INDEX, MANIFESTS):
            os.makedirs(capsule.path(folder), exist_ok=True)
        result = InitResult(root=capsule.root, created=missing, kept=[name for name in names if name not in missing])
        if build:
            result["build"] = generate(capsule, capsule.read())
    return result


def _add(capsule: Capsule, name: str) -> None:
    if name == VENDORED:
        _copy_program(capsule)
    else:
        files.write(capsule.path(name), resources.text((_FILES | _VENDORED_FILES)[name]))


def _copy_program(capsule: Capsule) -> None:
    """Copy expcap in, in a wheel's layout, and whole or not at all: a mix of two versions would not run."""
    staging = capsule.path("state/.vendoring.tmp")
    shutil.rmtree(staging, ignore_errors=True)
    for name, path in resources.program_files().items():
        files.write(os.path.join(staging, name), files.read_bytes(path), durable=False)
    os.replace(staging, capsule.path(VENDORED))
