"""List the conflicts that a person has yet to settle, in a capsule or in a project."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from expcap.capsule.folder import Capsule, Finding, Verdict, reported
from expcap.govern.standing import standing
from expcap.store.store import Store


def check_conflicts(root: str, environ: Mapping[str, str], warnings: list[str]) -> Verdict:
    capsule = Capsule(root)
    if capsule.exists():
        findings = reported(capsule.read().conflicts())
    else:
        with Store(capsule.root, environ, warnings=warnings) as store:
            findings = reported(_conflicting_lessons(store))
    return Verdict(ok=not findings, findings=findings)


def _conflicting_lessons(store: Store) -> Iterator[Finding]:
    for entry in store.lessons.all():
        if entry.source == "personal":
            continue
        for concern in standing(store, entry).concerns:
            if concern.code == "conflict":
                message = f"{concern.reason}; `expcap retire` one"
                yield Finding(file=store.lessons.locate(entry), rule="conflict", message=message)
