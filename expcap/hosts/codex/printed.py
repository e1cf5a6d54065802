"""Recover commands' results from what a script printed: plain output, or result objects, whole or cut short."""

from __future__ import annotations

import json
import re

from expcap.base.record import Record
from expcap.hosts.base import string
from expcap.hosts.codex.javascript import unescape

_HOST_NOTICE = re.compile(r"(?:Warning: truncated output .*\n)?Total output lines: \d+\n\n")
_RESULT_START = re.compile(r'(?m)^(?=\{"(?:chunk_id|wall_time_seconds|exit_code|session_id|output)":)')
_OUTPUT_START = re.compile(r'"output": ?"')
_OUTPUT_END = re.compile(r'"(?:, ?"\w+": ?[-\w.]+){0,9}\}\s{0,9}\Z')
_NUMBER = re.compile(r'[{,] ?"(exit_code|session_id|wall_time_seconds)": ?(-?\d{1,12})')
# A line in which a script reports one field in its own way, such as `EXIT=1` or `--- 2 session: 7 ---`.
_LABEL = re.compile(r"(?i)[\W\d]{0,20}(exit|session)(?:[_ ]?(?:code|id))?[=: ]{1,2}(-?\d{1,12}|undefined)\W{0,20}")
_FIELDS = {"exit": "exit_code", "session": "session_id"}


class Printed(Record):
    output: str | None = None  # None if only the other fields were printed.
    exit_code: int | None = None
    session_id: int | None = None  # Of a command that is still running.
    is_object: bool = False


def results(parts: list[str], source: str) -> list[Printed]:
    """Return the results in the parts that the script `source` printed, with a command's scattered fields as one."""
    found: list[Printed] = []
    for part in parts:
        for result in _objects(part) or [_labelled(part, source)]:
            if found and _belong_together(found[-1], result):
                found[-1] = merged([found[-1], result])
            else:
                found.append(result)
    return found


def merged(found: list[Printed]) -> Printed:
    """Return one result for all that was printed of one command, in the last state that is known."""
    last = next((item for item in reversed(found) if item.exit_code is not None or item.session_id), Printed())
    output = "\n".join(item.output for item in found if item.output)
    return last.replace(output=output, is_object=any(item.is_object for item in found))


def _belong_together(first: Printed, second: Printed) -> bool:
    if second.output is None:
        return not (first.is_object or second.is_object)
    return first.output is None and not second.is_object


def _objects(part: str) -> list[Printed]:
    notice = _HOST_NOTICE.match(part)
    text = part[notice.end() :] if notice else part
    try:
        return _objects_in(json.loads(text))
    except (ValueError, RecursionError):
        before, *pieces = _RESULT_START.split(text)
    found = list(map(_cut_object, pieces))
    if not any(result.is_object for result in found):
        return []
    return [Printed(output=before), *found] if before.strip() else found


def _objects_in(value: object) -> list[Printed]:
    if isinstance(value, list):
        return [result for item in value for result in _objects_in(item)]
    if not isinstance(value, dict):
        return []
    if "wall_time_seconds" in value or ("output" in value and value.keys() & _FIELDS.values()):
        numbers = {field: value[field] for field in _FIELDS.values() if isinstance(value.get(field), int)}
        return [Printed(output=string(value["output"]) if "output" in value else None, is_object=True, **numbers)]
    return _objects_in(list(value.values()))


def _cut_object(text: str) -> Printed:
    head, *rest = _OUTPUT_START.split(text, 1)
    body = "".join(rest)
    end = _OUTPUT_END.search(body)
    numbers = {field: int(digits) for field, digits in _NUMBER.findall(head + (end[0] if end else ""))}
    if not numbers:
        return Printed(output=text)
    numbers.pop("wall_time_seconds", None)
    return Printed(output=unescape(body[: end.start()] if end else body), is_object=True, **numbers)


def _labelled(part: str, source: str) -> Printed:
    """Return plain output, with the fields that the script put on its first or last line."""
    lines = part.strip("\n").split("\n")
    numbers = {}
    for index in (-1, 0):
        label = _LABEL.fullmatch(lines[index]) if lines else None
        if label and f".{(field := _FIELDS[label[1].lower()])}" in source:
            numbers[field] = int(label[2]) if label[2][-1].isdigit() else None
            del lines[index]
    if not numbers:
        return Printed(output=part)
    return Printed(output="\n".join(lines) if lines else None).replace(**numbers)
