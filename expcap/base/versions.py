"""Versioned JSON formats. Old documents are migrated as they are read; the files stay as they were written."""

from __future__ import annotations

import json

from expcap.base.errors import FormatError
from expcap.base.types import Json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any

VERSION = 1
# (format, version) -> a function that turns such a document into the next version.
MIGRATIONS: dict[tuple[str, int], Callable[[Json], Json]] = {}


def versioned(fields: Mapping[str, object], name: str = "") -> Json:
    """Return `fields` as a document to store. A format that is told apart by its content also carries its `name`."""
    if name:
        return {"format": name, "format_version": VERSION, **fields}
    return {"format_version": VERSION, **fields}


def upgrade(name: str, document: object, current: int = VERSION) -> Json:
    """Return a stored document as the current version would have written it."""
    if not isinstance(document, dict):
        raise FormatError(f"the {name} must be a JSON object")
    version = document.get("format_version", 1)
    if type(version) is not int or version < 1:
        raise FormatError("format_version must be a whole number, 1 or more")
    if version > current:
        raise FormatError(f"this {name} has format version {version} and this expcap reads {current}; upgrade expcap")
    for older in range(version, current):
        document = MIGRATIONS[name, older](document)
    return document


def parse_json(text: str | bytes) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise FormatError(f"not valid JSON ({error.msg.lower()}); correct that line", error.lineno) from None
    except RecursionError:
        raise FormatError("the JSON is nested too deeply; flatten it") from None
    except ValueError as error:
        raise FormatError(f"not valid JSON ({str(error)[:80]}); correct it") from None
