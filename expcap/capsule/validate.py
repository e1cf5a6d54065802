"""Is a capsule whole, current and safe to push to its private remote?"""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping

from expcap.base.errors import ExpcapError, FormatError
from expcap.base.types import Json
from expcap.base.versions import parse_json, upgrade
from expcap.capsule import build, search
from expcap.capsule.audit import prefix, public
from expcap.capsule.audit.published import Published
from expcap.capsule.audit.rules import read_rules
from expcap.capsule.folder import (
    MANIFEST,
    MANIFEST_SCHEMA,
    REQUIRED,
    RULES,
    STARTUP,
    VENDORED,
    Capsule,
    Finding,
    FindingRule,
    Memory,
    Verdict,
    reported,
)
from expcap.store import files, resources
from expcap.store.lessons import notes

# A capsule is private, so it may hold memory, paths and names. These do not belong even there.
_NEVER_EXPORTED: tuple[FindingRule, ...] = ("secret", "credential-file", "agent-log", "browser-profile", "unread")
_JSON_TYPES = {"object": dict, "array": list, "string": str, "integer": int, "boolean": bool}
_LONGEST_KEY_SHOWN = 40


class Validation(Verdict):
    revision: str


def validate(capsule: Capsule, memory: Memory, environ: Mapping[str, str]) -> Validation:
    generated = build.outputs(memory)
    stale = build.differences(capsule, generated)
    if stale and capsule.is_committed(notes.MEMORY, environ):
        # Git brought these notes, as by a pull, and no command needs them built.
        stale = build.edited_packs(capsule, stale, environ)
    to_build = f"does not match the notes; run: {capsule.command(environ, 'build')}"
    to_settle = f"for the commands, run: {capsule.command(environ, 'notes')}"
    findings = [
        *_own_files(capsule, environ),
        *memory.skipped,
        *_exports(capsule, generated, environ),
        *(Finding(file=file, rule="stale", message=to_build) for file in stale),
        *(finding.replace(message=f"{finding.message}; {to_settle}") for finding in memory.conflicts()),
    ]
    return {"ok": not findings, "revision": memory.revision, "findings": reported(findings)}


def _own_files(capsule: Capsule, environ: Mapping[str, str]) -> Iterator[Finding]:
    for file in REQUIRED:
        if not os.path.isfile(os.path.join(capsule.root, file)):
            cure = f"to put it back, run: {capsule.command(environ, 'init')}"
            yield Finding(file=file, rule="missing", message=f"is missing; {cure}")
        elif file not in notes.FILE_OF_KIND.values():
            try:
                yield from _own_file(file, files.read_text(capsule.path(file)))
            except (FormatError, OSError) as error:
                yield Finding.of_error(file, "format", error)


def _own_file(file: str, text: str) -> Iterator[Finding]:
    for line in notes.conflict_lines(text):
        yield Finding(file=file, line=line, rule="conflict", message="a conflict is unsettled; settle it")
    if file in STARTUP:
        yield from prefix.volatile(file, text)
    if file == MANIFEST:
        schema = parse_json(resources.text(MANIFEST_SCHEMA))
        for problem in _violations(upgrade("capsule", parse_json(text)), schema, "the manifest"):
            yield Finding(file=file, rule="schema", message=f"{problem}; see {MANIFEST_SCHEMA}")


def _exports(capsule: Capsule, generated: Iterable[str], environ: Mapping[str, str]) -> list[Finding]:
    """Find what must not be pushed. The notes, and so what is made from them, were checked as they were read."""
    try:
        rules = read_rules(capsule.root)
    except ExpcapError as error:
        return [Finding(file=RULES, rule="format", message=str(error).removeprefix(capsule.root + os.sep))]
    published = Published(capsule.root, environ)
    checked = {*notes.walk(capsule.root), *generated, search.INDEX_FILE}
    others = [file for file in published.files if file not in checked and not file.startswith(f"{VENDORED}/")]
    leaks = [finding for finding in public.scan(published, others, rules) if finding.rule in _NEVER_EXPORTED]
    return public.unreviewed(leaks, rules)


def _violations(value: object, schema: Json, name: str) -> Iterator[str]:
    """Check a value against the part of JSON Schema that the manifest's own schema uses."""
    if "const" in schema and (value != schema["const"] or type(value) is not type(schema["const"])):
        yield f"{name} must be {schema['const']!r}"
    elif "type" in schema and type(value) is not _JSON_TYPES[schema["type"]]:
        yield f"{name} must be of type {schema['type']}"
    elif isinstance(value, dict):
        yield from _object_violations(value, schema, name)
    elif isinstance(value, list):
        for item in value:
            yield from _violations(item, schema.get("items", {}), f"each of {name}")


def _object_violations(value: Json, schema: Json, name: str) -> Iterator[str]:
    for key in schema.get("required", ()):
        if key not in value:
            yield f"{name} needs {key}"
    for key, item in value.items():
        if key in schema.get("properties", {}):
            yield from _violations(item, schema["properties"][key], key)
        elif schema.get("additionalProperties") is False:
            yield f"{name} has the unknown key {key[:_LONGEST_KEY_SHOWN]!r}"
