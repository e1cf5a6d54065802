"""expcap's entries in a host's JSON settings, added and removed without disturbing a byte of the rest."""

from __future__ import annotations

import json
from typing import Any

from expcap.base.errors import FormatError
from expcap.base.record import Record
from expcap.base.types import Json
from expcap.hosts.base import Adapter, mapping
from expcap.hosts.install import generated, launchers
from expcap.hosts.install.receipt import WHOLE_FILE, Originals
from expcap.store import files
from expcap.text import jsonedit
from expcap.text.jsonedit import Path

_DENY = ("permissions", "deny")


class Handler(Record):
    """One of expcap's hooks in a settings file, where an event has a list of groups and a group a list of hooks."""

    event: str
    group: int
    position: int
    command: str
    is_alone: bool  # No other hook shares its group.

    @property
    def path(self) -> Path:
        """The part of the file that is expcap's: the whole group, unless that is shared."""
        group = ("hooks", self.event, self.group)
        return group if self.is_alone else (*group, "hooks", self.position)


def read(path: str) -> str:
    """Return a settings file's text, or "" if it cannot be read."""
    try:
        return files.read_text(path)
    except (FormatError, OSError):
        return ""


def with_hooks(text: str, adapter: Adapter, originals: Originals, *, local: bool) -> str:
    """Return the text with expcap's hooks and deny rules, and add to `originals` what removing them will need."""
    require_readable(text, adapter)
    is_first_install = not handlers(text)
    for rule in adapter.deny_rules:
        if is_first_install and rule in _deny_rules(text):
            originals[rule] = rule
    entry = entry_for(adapter, local=local)
    for event, hook in adapter.events.items():
        text = _with_hook(text, event, hook.matcher, entry, originals)
    for rule in adapter.deny_rules:
        if rule not in _deny_rules(text):
            text = _append(text, _DENY, rule, originals)
    return text


def without_hooks(text: str, adapter: Adapter, originals: Originals) -> str | None:
    """Return the text as it was before `with_hooks`, or None if nothing is left of a file that expcap created."""
    if launchers.NAME not in text:
        return text
    for rule in adapter.deny_rules:
        if rule not in originals and rule in _deny_rules(text):
            text = _remove(text, (*_DENY, _deny_rules(text).index(rule)), originals)
    while text and (remaining := handlers(text)):
        text = _remove(text, remaining[-1].path, originals)
    return text if text or WHOLE_FILE in originals else None


def require_readable(text: str, adapter: Adapter) -> None:
    """Raise FormatError if the host could not read its settings."""
    jsonedit.load(text, comments=adapter.allows_comments)


def is_current(text: str, adapter: Adapter, *, local: bool) -> bool:
    """Return whether every event has today's command, on today's tools. Timeouts and deny rules are the user's."""
    command = entry_for(adapter, local=local)
    current = set()
    for handler in handlers(text):
        group = _at(text, ("hooks", handler.event, handler.group))
        hook = adapter.events.get(handler.event)
        has_old_matcher = (
            hook and handler.is_alone and generated.is_released(str(group.get("matcher") or ""), hook.matcher)
        )
        if {**group["hooks"][handler.position], "timeout": adapter.timeout} == command and not has_old_matcher:
            current.add(handler.event)
    return current >= adapter.events.keys()


def has_edited_commands(text: str, adapter: Adapter, *, local: bool) -> bool:
    """Return whether a hook of expcap's runs something that no release wrote. A changed timeout is no such edit."""
    current = entry_for(adapter, local=local)
    for handler in handlers(text):
        entry = _at(text, ("hooks", handler.event, handler.group, "hooks", handler.position))
        as_written = json.dumps({**entry, "timeout": adapter.timeout}, sort_keys=True)
        if generated.is_edited(as_written, json.dumps(current, sort_keys=True)):
            return True
    return False


def handlers(text: str) -> list[Handler]:
    """Return expcap's hooks, in the file's order."""
    found = []
    for event, groups in mapping(_at(text, ("hooks",))).items():
        for index, group in enumerate(_items(groups)):
            entries = _items(mapping(group).get("hooks"))
            is_alone = len(entries) == 1
            for position, entry in enumerate(entries):
                command = str(mapping(entry).get("command"))
                if launchers.NAME in command:
                    handler = Handler(event=event, group=index, position=position, command=command, is_alone=is_alone)
                    found.append(handler)
    return found


def edited_hooks(text: str, adapter: Adapter) -> str:
    """Return, as JSON, those of expcap's hooks that a person has changed, or "" if there are none."""
    written = [json.dumps(entry_for(adapter, local=local), sort_keys=True) for local in (False, True)]
    edited: dict[str, list[object]] = {}
    for handler in handlers(text):
        group = _at(text, ("hooks", handler.event, handler.group))
        entry = json.dumps(group["hooks"][handler.position], sort_keys=True)
        is_edited = all(generated.is_edited(entry, current) for current in written)
        if handler.is_alone and not is_edited:
            hook = adapter.events.get(handler.event)
            has_own_matcher = generated.is_edited(str(group.get("matcher") or ""), hook.matcher if hook else "")
            is_edited = has_own_matcher or bool(group.keys() - {"matcher", "hooks"})
        if is_edited:
            edited.setdefault(handler.event, []).append(_at(text, handler.path))
    return json.dumps({"hooks": edited}, indent=2) + "\n" if edited else ""


def entry_for(adapter: Adapter, *, local: bool) -> Json:
    entry = {"type": "command", "command": launchers.command(adapter, local=local), "timeout": adapter.timeout}
    if adapter.windows_key:  # The host may give it to cmd.exe or to PowerShell.
        entry[adapter.windows_key] = (
            f'powershell -NoProfile -Command "{launchers.powershell_command(adapter, local=local)}"'
        )
    return entry


def _with_hook(text: str, event: str, matcher: str, entry: Json, originals: Originals) -> str:
    group = {"matcher": matcher, "hooks": [entry]} if matcher else {"hooks": [entry]}
    for handler in handlers(text):
        if handler.event == event:
            # In place, since a host may key its trust by position. A group shared with another tool keeps its matcher.
            value = group if handler.is_alone else entry
            return text if _at(text, handler.path) == value else jsonedit.put(text, handler.path, value)
    return _append(text, ("hooks", event), group, originals)


def _deny_rules(text: str) -> list[object]:
    return _items(_at(text, _DENY))


def _items(value: object) -> list[object]:
    return value if isinstance(value, list) else []


def _at(text: str, path: Path) -> Any:
    """Return the value at `path`, or None if a key on the way is missing."""
    value = jsonedit.load(text, comments=True)
    for depth, key in enumerate(path):
        if isinstance(key, int):
            value = value[key]
        elif isinstance(value, dict):
            value = value.get(key)
        elif value is not None:
            raise FormatError(f"{_dotted(path[:depth]) or 'the file'} must be a JSON object; correct it")
    return value


def _append(text: str, path: tuple[str, ...], item: object, originals: Originals) -> str:
    """Append to the list at `path`, creating whatever is missing on the way."""
    if not isinstance(_at(text, path), (list, type(None))):
        raise FormatError(f"{_dotted(path)} must be a JSON list; correct it")
    present = path
    value: Any = [item]
    while present and present[-1] not in mapping(_at(text, present[:-1])):
        value = {present[-1]: value}
        present = present[:-1]
    if _at(text, present):
        if present == path:
            return jsonedit.add(text, path, None, item)
        return jsonedit.add(text, present, *value.popitem())
    if not text and WHOLE_FILE not in originals:
        return json.dumps(value, indent=2) + "\n"
    originals[_dotted(present)] = jsonedit.source(text, present)
    return jsonedit.put(text, present, value)


def _remove(text: str, path: Path, originals: Originals) -> str:
    """Remove a member, and each container that only held it."""
    parent = path[:-1]
    if len(_at(text, parent)) > 1:
        return jsonedit.remove(text, path)
    if _dotted(parent) in originals:
        return jsonedit.replace(text, parent, originals[_dotted(parent)])
    return _remove(text, parent, originals) if parent else ""


def _dotted(path: Path) -> str:
    return ".".join(map(str, path))
