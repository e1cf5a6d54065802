"""Audit a folder before it is published."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence

from expcap.base.errors import FormatError
from expcap.base.types import Json
from expcap.capsule.audit import leaks
from expcap.capsule.audit.published import Published
from expcap.capsule.audit.rules import Rules, read_rules, rules_file
from expcap.capsule.folder import MANIFEST, Finding
from expcap.store.lessons.notes import MEMORY


def audit_public(root: str, environ: Mapping[str, str], private_terms: Sequence[str] = ()) -> Json:
    root = os.path.realpath(root)
    published, rules = Published(root, environ), read_rules(root)
    found = list(scan(published, published.files, rules, private_terms))
    findings = unreviewed(found, rules)
    unused = [rule for rule in rules.allow if not any(rule.covers(item.file, item.rule) for item in found)]
    return {
        "ok": not findings,
        "scope": published.scope,
        "files_checked": len(published.files),
        "findings": [finding.to_json() for finding in findings],
        "allowed_count": len(found) - len(findings),
        "unused_allowances": [allowance.to_json() for allowance in unused],
        "rules_file": rules_file(root),
    }


def unreviewed(findings: Iterable[Finding], rules: Rules) -> list[Finding]:
    return [item for item in findings if not any(rule.covers(item.file, item.rule) for rule in rules.allow)]


def scan(
    published: Published, files: Iterable[str], rules: Rules, private_terms: Sequence[str] = ()
) -> Iterator[Finding]:
    """Every leak in these files, once."""
    memories = tuple(
        f"{file.removesuffix(MANIFEST)}{MEMORY}/" for file in published.files if f"/{file}".endswith(f"/{MANIFEST}")
    )
    everywhere = rules.replace(private_terms=(*rules.private_terms, *private_terms))
    own_file = rules_file(published.root)  # It has to name the terms that it forbids.
    seen = set()
    for file in files:
        terms = Rules(private_terms=tuple(private_terms)) if file == own_file else everywhere
        for finding in _in_file(published, file, terms, file.startswith(memories)):
            if (place := (finding.file, finding.line, finding.rule)) not in seen:
                seen.add(place)
                yield finding


def _in_file(published: Published, file: str, rules: Rules, in_memory: bool) -> Iterator[Finding]:
    if named := leaks.by_name(file):
        yield named
        if named.rule in ("cache", "browser-profile"):
            return
    try:
        for data, is_staged in published.versions(file):
            for finding in leaks.by_content(file, data, rules, in_memory=in_memory):
                yield finding.replace(message=f"as git holds it, {finding.message}") if is_staged else finding
    except (FormatError, OSError) as error:
        yield Finding.of_error(file, "unread", error)
