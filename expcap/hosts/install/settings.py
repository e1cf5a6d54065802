"""expcap's entries in a host's JSON settings, added and removed without disturbing a byte of the rest."""

from __future__ import annotations

import json
from typing import Any

from expcap.base.errors import FormatError
from expcap.base.types import Json
from expcap.hosts.base import Adapter
from expcap.hosts.install import launchers
from expcap.text import jsonedit
from expcap.text.jsonedit import Path

_DENY = ("permissions", "deny")


def with_hooks(text: str, adapter: Adapter, originals: dict[str, str], *, local: bool) -> str:
    """Adds to `originals` what the text could not say later: the empty values filled, and the rules already there."""
    had_rules = _at(text, _DENY) if not handlers(text) and adapter.deny_rules else []
    originals |= {rule: rule for rule in adapter.deny_rules if rule in (had_rules or [])}
    handler = {"type": "command", "command": launchers.command(adapter, local=local), "timeout": adapter.timeout}
    for event, (_, matcher) in adapter.events.items():
        group: Json = {**({"matcher": matcher} if matcher else {}), "hooks": [handler]}
        ours = [path for path, _ in handlers(text) if path[1] == event]
        if not ours:
            text = _append(text, ("hooks", event), group, originals)
            continue
        # In place, since Codex keys its trust by position. A group shared with another tool keeps its matcher.
        alone = len(_at(text, ours[0][:-1])) == 1
        path, value = (ours[0][:-2], group) if alone else (ours[0], handler)
        text = text if _at(text, path) == value else jsonedit.put(text, path, value)
    for rule in adapter.deny_rules:
        if rule not in (_at(text, _DENY) or []):
            text = _append(text, _DENY, rule, originals)
    return text


def without_hooks(text: str, adapter: Adapter, originals: dict[str, str]) -> str | None:
    """None if nothing is left of a file that expcap created."""
    if launchers.NAME not in text:
        return text
    for rule in adapter.deny_rules:
        if rule not in originals and rule in (rules := _at(text, _DENY) or []):
            text = _remove(text, (*_DENY, rules.index(rule)), originals)
    while text and (ours := handlers(text)):
        path = ours[-1][0]
        text = _remove(text, path[:-2] if len(_at(text, path[:-1])) == 1 else path, originals)
    return text if text or "" in originals else None


def handlers(text: str) -> list[tuple[Path, str]]:
    """The path and command of each of expcap's hooks."""
    found: list[tuple[Path, str]] = []
    events = _at(text, ("hooks",))
    for event, groups in events.items() if isinstance(events, dict) else ():
        for at, group in enumerate(groups if isinstance(groups, list) else ()):
            entries = group.get("hooks") if isinstance(group, dict) else None
            for position, entry in enumerate(entries if isinstance(entries, list) else ()):
                if isinstance(entry, dict) and launchers.NAME in str(entry.get("command")):
                    found.append((("hooks", event, at, "hooks", position), str(entry["command"])))
    return found


def _at(text: str, path: Path) -> Any:
    value = jsonedit.load(text)
    for depth, key in enumerate(path):
        if isinstance(key, str) and not isinstance(value, (dict, type(None))):
            raise FormatError(f"{_name(path[:depth]) or 'the file'} must be a JSON object; correct it")
        value = value[key] if isinstance(key, int) else (value or {}).get(key)
    return value


def _append(text: str, path: tuple[str, ...], item: object, originals: dict[str, str]) -> str:
    """Append to the list at `path`, creating whatever is missing on the way."""
    if not isinstance(_at(text, path), (list, type(None))):
        raise FormatError(f"{_name(path)} must be a JSON list; correct it")
    depth = max(
        size for size in range(len(path) + 1) if not size or path[size - 1] in (_at(text, path[: size - 1]) or {})
    )
    value: Any = [item]
    for key in reversed(path[depth:]):
        value = {key: value}
    if _at(text, path[:depth]):
        key_and_value = (None, item) if depth == len(path) else (path[depth], value[path[depth]])
        return jsonedit.add(text, path[:depth], *key_and_value)
    if not text and "" not in originals:
        return json.dumps(value, indent=2) + "\n"
    originals[_name(path[:depth])] = jsonedit.source(text, path[:depth])
    return jsonedit.put(text, path[:depth], value)


def _remove(text: str, path: Path, originals: dict[str, str]) -> str:
    """Remove a member, and each container that only held it."""
    parent = path[:-1]
    if len(_at(text, parent)) > 1:
        return jsonedit.remove(text, path)
    if _name(parent) in originals:
        return jsonedit.replace(text, parent, originals[_name(parent)])
    return _remove(text, parent, originals) if parent else ""


def _name(path: Path) -> str:
    return ".".join(map(str, path))
