"""Keep private files out of commits, through git's list of excludes, which is itself never committed."""

from __future__ import annotations

import os
import re

from expcap.store import files
from expcap.store.edits import Edits
from expcap.store.git import Repository
from expcap.text import managed


def add(repository: Repository, path: str) -> None:
    """Have git pass over a file, and over its temporary file. `path` must be a real path."""
    folder, name = os.path.split(path)
    temporary = os.path.join(folder, files.temporary_name(name))
    wanted = [_pattern(repository.relative(path)), _pattern(repository.relative(temporary)).replace("\\?", "?")]
    lines = dict.fromkeys([*patterns(repository), *wanted])
    edits = Edits(repository.common)
    edits.change(_file(repository), lambda text: managed.write(text, "\n".join(lines), managed.COMMENT))
    edits.apply()


def patterns(repository: Repository) -> list[str]:
    """Return the patterns that `add` wrote. Each starts with a slash."""
    text = Edits(repository.common).read(_file(repository)) or ""
    return (managed.read(text, managed.COMMENT) or "").splitlines()


def _file(repository: Repository) -> str:
    return os.path.join(repository.common, "info", "exclude")


def _pattern(relative: str) -> str:
    escaped = re.sub(r"[\\*?\[]", r"\\\g<0>", relative)
    return "/" + re.sub(r"[^\S ]| $", "?", escaped)  # A line can hold no line break, and cannot end in a space.
