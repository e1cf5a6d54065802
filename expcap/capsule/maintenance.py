"""Build a capsule and run every check on it, from one reading of its notes."""

from __future__ import annotations

from collections.abc import Mapping

from expcap.capsule.audit.prefix import audit_cache
from expcap.capsule.build import BuildResult, generate
from expcap.capsule.folder import Capsule, Verdict, reported
from expcap.capsule.validate import Validation, validate


class Maintenance(Verdict):
    build: BuildResult
    conflicts: Verdict
    validation: Validation
    cache: Verdict
    unconfirmed: list[str]  # The places of the notes by agents.
    unplaced: list[str]  # Those of the notes that do not say which project they are for.


def maintain(capsule: Capsule, environ: Mapping[str, str]) -> Maintenance:
    with capsule.lock():
        memory = capsule.read()
        built = generate(capsule, memory, environ)
        validation = validate(capsule, memory, environ)
    conflicts = reported(memory.conflicts())
    if any(finding["rule"] == "format" for finding in validation["findings"]):
        cache = Verdict(ok=False, findings=[])  # The audit would stop at the file that cannot be read.
    else:
        cache = audit_cache(capsule.root)
    findings = validation["findings"] + [item for item in cache["findings"] if item not in validation["findings"]]
    return {
        "ok": not findings,
        "findings": findings,
        "build": built,
        "conflicts": {"ok": not conflicts, "findings": conflicts},
        "validation": validation,
        "cache": cache,
        "unconfirmed": [note.place for note in memory.notes if note.by_agent],
        "unplaced": [note.place for note in memory.notes if note.scope == "unplaced"],
    }
