"""`check-conflicts` in a project: the lessons that contradict each other, as the working tree has them."""

from __future__ import annotations

from collections.abc import Iterator

from expcap.capsule.folder import Finding, Verdict, reported
from expcap.ci import proposed
from expcap.govern.standing import standing
from expcap.store.store import Store
from expcap.store.workspace import LESSONS


def check_conflicts(store: Store) -> Verdict:
    proposed.require_something_to_check(store.workspace, store.environ)
    store.try_proposed()
    findings = reported(_findings(store))
    return Verdict(ok=not findings, findings=findings)


def _findings(store: Store) -> Iterator[Finding]:
    catalog = store.lessons
    for problem in catalog.index.problems():
        yield Finding(file=LESSONS, rule="format", message=problem)
    for entry in catalog.all():
        if entry.source != "personal" and (rivals := standing(store, entry).conflicts):
            message = f"conflicts with {', '.join(rivals)}; retire one, or list it under compatible_with"
            yield Finding(file=catalog.locate(entry), rule="conflict", message=message)
