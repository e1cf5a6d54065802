"""Lay out a new capsule, or what an old one lacks. Nothing that a person wrote is overwritten."""

from __future__ import annotations

import os
import shutil
from collections.abc import Mapping
from typing import TypedDict

from expcap.base.errors import ExpcapError
from expcap.capsule.build import BuildResult, generate, sweep
from expcap.capsule.folder import INDEX, MANIFEST_SCHEMA, MANIFESTS, REQUIRED, RUNTIME, VENDORED, Capsule, sha256
from expcap.store import files, resources
from expcap.store.edits import Edits
from expcap.text.strings import printable

_TEMPLATES = "templates/capsule"
_ATTRIBUTES = ".gitattributes"
# Instructions as 0.1.0 wrote them. They know nothing of scopes or standing notes, and name packs that a pull outdates.
_OUTDATED = {
    "AGENTS.md": "73edb75f616248b9dd4b3bc0c03612053d215d7eb70b455d684f8512c31a3cec",
    "adapters/generic.md": "a95f217a2b3eddb4dc291af4dc13f0c8beaacda9a1d082030080cdae99e49f80",
}
# The file in the capsule, and the resource that it starts as.
_FILES = {
    **{file: f"{_TEMPLATES}/{file}" for file in REQUIRED},
    ".gitignore": f"{_TEMPLATES}/gitignore",
    _ATTRIBUTES: f"{_TEMPLATES}/gitattributes",
    MANIFEST_SCHEMA: MANIFEST_SCHEMA,
}
_VENDORED_FILES = {"Makefile": f"{_TEMPLATES}/vendored/Makefile", "expcap.py": f"{_TEMPLATES}/vendored/launcher.py"}


class _Layout(TypedDict):
    root: str
    created: list[str]
    kept: list[str]


class InitResult(_Layout, total=False):
    build: BuildResult


def create(capsule: Capsule, environ: Mapping[str, str], *, vendor: bool = False, build: bool = False) -> InitResult:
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
        renew(capsule)
        for folder in (RUNTIME, INDEX, MANIFESTS):
            os.makedirs(capsule.path(folder), exist_ok=True)
        result = InitResult(root=capsule.root, created=missing, kept=[name for name in names if name not in missing])
        if build:
            result["build"] = generate(capsule, capsule.read(), environ)
    return result


def renew(capsule: Capsule) -> None:
    """Give an older capsule what lets its clones merge, and today's instructions unless a person changed them.

    Every clone makes the same change, so that merges too.
    """
    edits = Edits(capsule.root)
    attributes = edits.read(capsule.path(_ATTRIBUTES)) or ""
    if "/memory/**" not in attributes:
        gap = "\n" if attributes and not attributes.endswith("\n") else ""
        edits.write(capsule.path(_ATTRIBUTES), attributes + gap + resources.text(_FILES[_ATTRIBUTES]))
    for file, outdated in _OUTDATED.items():
        if sha256(printable(edits.read(capsule.path(file)) or "")) == outdated:
            edits.write(capsule.path(file), resources.text(_FILES[file]))
    edits.apply()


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
