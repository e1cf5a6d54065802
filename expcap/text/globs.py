"""File globs as in .gitignore: `*` stays inside a folder, `**` crosses folders, and a folder covers its files."""

from __future__ import annotations

from fnmatch import fnmatchcase

_MAX_ALTERNATIVES = 64
_LONGEST_GLOB = 1000


def matches(pattern: str, path: str) -> bool:
    names = _parts(path)
    return any(_matches(_anchored(option), names) for option in _alternatives(pattern))


def anchor(pattern: str) -> str:
    """Return a file or folder name that every matching path holds, or nothing if the pattern has none."""
    head, brace, _ = pattern.partition("{")
    if brace:
        head += "*"  # The name that holds the brace is not fixed.
    literal = [part for part in _parts(head) if set(part).isdisjoint("*?[")]
    return literal[-1] if literal else ""


def split(text: str) -> list[str]:
    """Cut at each comma that is not inside braces."""
    pieces = [""]
    for piece in text.split(","):
        if pieces[-1].count("{") > pieces[-1].count("}") and len(pieces[-1]) < _LONGEST_GLOB:
            pieces[-1] += f",{piece}"
        else:
            pieces.append(piece)
    return list(filter(None, (piece.strip().strip("\"'") for piece in pieces)))


def _parts(path: str) -> list[str]:
    return [part for part in path.replace("\\", "/").split("/") if part not in ("", ".")]


def _anchored(pattern: str) -> list[str]:
    """Return the pattern's parts from the root. A lone name matches at any depth."""
    parts = _parts(pattern)
    return ["**", *parts] if len(parts) == 1 and not pattern.startswith(("/", "./")) else parts


def _alternatives(pattern: str) -> list[str]:
    """Expand each `{a,b}`."""
    done: list[str] = []
    pending = [pattern]
    while pending and len(done) + len(pending) <= _MAX_ALTERNATIVES:
        text = pending.pop()
        before, _, rest = text.partition("{")
        options, closed, after = rest.partition("}")
        if closed:
            pending += [before + option + after for option in options.split(",")]
        else:
            done.append(text)
    return done


def _matches(parts: list[str], names: list[str]) -> bool:
    reached = {0}  # How many names the pattern's parts so far can have consumed.
    for part in parts:
        if part == "**":
            reached = set(range(min(reached), len(names) + 1))
        else:
            reached = {count + 1 for count in reached if count < len(names) and fnmatchcase(names[count], part)}
        if not reached:
            return False
    return bool(parts)
