"""Audit a folder before it is published."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypedDict

from expcap.base.errors import FormatError
from expcap.capsule.audit import evidence, leaks
from expcap.capsule.audit.published import Published, PublishedScope
from expcap.capsule.audit.rules import PROJECT_RULES, Allowance, Rules, read_rules, rules_file
from expcap.capsule.folder import MANIFEST, Finding, Verdict, reported, shown
from expcap.store.lessons.notes import MEMORY

_EVIDENCE = "is a copy of expcap's evidence, which holds prompts and output; keep it out of the repository"


class UnusedAllowance(TypedDict):
    path: str
    rule: str
    reason: str


class PublicAudit(Verdict):
    scope: PublishedScope
    files_checked: int
    allowed_count: int
    unused_allowances: list[UnusedAllowance]
    rules_file: str


def audit_public(root: str, environ: Mapping[str, str], private_terms: Sequence[str] = ()) -> PublicAudit:
    root = os.path.realpath(root)
    published = Published(root, environ)
    rules = read_rules(root)
    found = scan(published, published.files, rules, private_terms)
    findings = unreviewed(found, rules.replace(allow=(*rules.allow, *_of_copies(published))))
    unused = [allowance for allowance in rules.allow if not any(map(allowance.covers, found))]
    return {
        "ok": not findings,
        "scope": published.scope,
        "files_checked": len(published.files),
        "findings": reported(findings),
        "allowed_count": len(found) - len(findings),
        "unused_allowances": [UnusedAllowance(path=item.path, rule=item.rule, reason=item.reason) for item in unused],
        "rules_file": rules_file(root),
    }


def _of_copies(published: Published) -> Iterator[Allowance]:
    """A project copied into this one, as expcap may be, brings its own reviewed exceptions for its own files."""
    for file in published.files:
        if folder := file.removesuffix(f"/{PROJECT_RULES}") if file.endswith(f"/{PROJECT_RULES}") else "":
            for allowance in read_rules(os.path.join(published.root, folder)).allow:
                yield allowance.replace(path=f"{folder}/{allowance.path}")


def unreviewed(findings: Iterable[Finding], rules: Rules) -> list[Finding]:
    """Return the findings that no allowance covers."""
    return [finding for finding in findings if not any(allowance.covers(finding) for allowance in rules.allow)]


def scan(published: Published, files: Iterable[str], rules: Rules, private_terms: Sequence[str] = ()) -> list[Finding]:
    """Return every leak in these files, once."""
    manifests = [file for file in published.files if posixpath.basename(file) == MANIFEST]
    memory_folders = tuple(f"{file.removesuffix(MANIFEST)}{MEMORY}/" for file in manifests)
    everywhere = rules.replace(private_terms=(*rules.private_terms, *private_terms))
    own_file = rules_file(published.root)  # It has to name the terms that it forbids.
    by_place: dict[tuple[str, int, str], Finding] = {}
    for file in files:
        terms = Rules(private_terms=tuple(private_terms)) if file == own_file else everywhere
        for finding in _in_file(published, file, terms, file.startswith(memory_folders)):
            by_place.setdefault((finding.file, finding.line, finding.rule), finding)
    return list(by_place.values())


def _in_file(published: Published, file: str, rules: Rules, in_memory: bool) -> Iterator[Finding]:
    if named := leaks.by_name(file):
        yield named
        if named.rule in ("cache", "browser-profile"):
            return
    try:
        for data, is_staged in published.versions(file):
            found = leaks.by_content(file, data, rules, in_memory=in_memory)
            if not named and evidence.is_copy(data):
                found.insert(0, Finding(file=shown(file), rule="agent-log", message=_EVIDENCE))
            for finding in found:
                yield finding.replace(message=f"as git holds it, {finding.message}") if is_staged else finding
    except (FormatError, OSError) as error:
        yield Finding.of_error(file, "unread", error)
