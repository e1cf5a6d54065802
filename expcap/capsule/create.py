"""Lay out a new capsule, or what an old one lacks. Nothing is ever overwritten."""

from __future__ import annotations

import glob
import os
import shutil

from expcap.base.errors import ExpcapError
from expcap.base.types import Json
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


def create(capsule: Capsule, *, vendor: bool = False) -> Json:
    if not files.make_private(capsule.root) or not os.path.isdir(capsule.root):
        raise ExpcapError(f"{capsule.root} is not a folder that can be written; name another")
    wanted = {**_FILES, **(_VENDORED_FILES if vendor else {})}
    names = [*wanted, VENDORED] if vendor else list(wanted)
    with capsule.lock():
        missing = [name for name in names if not os.path.lexists(os.path.join(capsule.root, name))]
        for name in missing:
            if name in wanted:
                files.write(capsule.path(name), resources.text(wanted[name]))
            else:
                _copy_program(capsule)
        for folder in (RUNTIME, INDEX, MANIFESTS):
            os.makedirs(capsule.path(folder), exist_ok=True)
    return {"root": capsule.root, "created": missing, "kept": [name for name in names if name not in missing]}


def _copy_program(capsule: Capsule) -> None:
    """In a wheel's layout, and whole or not at all: a mix of two versions would not run."""
    staging = capsule.path("state/.vendoring.tmp")
    shutil.rmtree(staging, ignore_errors=True)
    litter = shutil.ignore_patterns("__pycache__", "*.py[co]")
    for name, source in (("", resources.PACKAGE), *((name, resources.path(name)) for name in ("schema", "templates"))):
        shutil.copytree(source, os.path.join(staging, name), ignore=litter, dirs_exist_ok=True)
    beside = glob.escape(os.path.dirname(resources.PACKAGE))
    licences = [*glob.glob(f"{beside}/expcap-*.dist-info/licenses/LICENSE"), resources.path("LICENSE")]
    if os.path.isfile(licences[0]):
        shutil.copyfile(licences[0], os.path.join(staging, "LICENSE"))
    os.replace(staging, capsule.path(VENDORED))
