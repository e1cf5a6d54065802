"""The files that open every conversation, and what in them would change from one to the next."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Iterator
from itertools import groupby

from expcap.base.errors import FormatError
from expcap.base.types import Json
from expcap.capsule.audit.rules import read_rules
from expcap.capsule.folder import STARTUP, Capsule, Finding, shown
from expcap.store import files
from expcap.store.workspace import GUIDE, PROJECT_PROMPT
from expcap.text import markdown

PROJECT_STARTUP = (
    *("AGENTS.md", "AGENTS.override.md", GUIDE, PROJECT_PROMPT),
    *("CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md", "GEMINI.md"),
    *(".cursorrules", ".github/copilot-instructions.md"),
)
LIMITS = "This reads files only. It says nothing about whether a provider caches them."
_INVENTORY_LINES = 10
_LABEL_END = r"[\"'*`]{0,3}[ \t]?[:=：]"
_DAY = r"(?:\d{4}[-/年]\d\d?[-/月]\d\d?|\d\d?/\d\d?/\d{4}|[a-z]{3,9} \d\d?,? \d{4}|\d\d? [a-z]{3,9} \d{4}|1\d{9})"
# Rule -> what gives it away, in any letter case, and what to do.
_VOLATILE = {
    "timestamp": (
        r"\b\d{4}-\d\d-\d\d[T ]\d\d:\d\d|\b\d\d:\d\d:\d\d [a-z]{3,4} \d{4}|\$\(date\b"
        r"|(?:updated|generated|modified|built|created|synced|refreshed|today|as of|\bdate|timestamp|更新|生成|日期)"
        rf"[^\n\d]{{0,16}}?{_DAY}",
        "holds a time that will change; remove it",
    ),
    "working-directory": (
        r"(?<![\w.~}/-])/(?:home|Users|root|(?:private/)?var/folders|workspaces?)/\w|/tmp/(?:tmp|[\w.-]{0,40}\d)"
        rf"|\b[a-z]:\\{{1,2}}Users\\|\$\(pwd\)|(?:\bcwd|\bpwd|(?:working|current)[ _]dir\w*|工作目录){_LABEL_END}"
        r"[ \"'`*]{0,6}(?:/|[a-z]:\\)",
        "names a folder of one machine; use a relative path",
    ),
    "id": (
        r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b"
        rf"|\b(?:(?:session|run|request|trace|activation|conversation|thread|build|job)[ _-]?id"
        r"|pid|commit|revision|head)"
        rf"{_LABEL_END}[ \"'`*]{{0,6}}(?=[\w-]{{0,40}}\d)[\w-]{{4}}",
        "holds the id of one run or revision; remove it",
    ),
    "inventory": (
        r"\b(?:auto-?)?generated (?:file )?(?:inventory|list(?:ing)?|tree|index of)\b|\b\d+ directories, \d+ files"
        rf"|\b(?:(?:file|note|lesson)[ _]count|total[ _](?:files|notes|lessons)){_LABEL_END} ?\d",
        "lists or counts files, so it changes when they do; let the agent look them up",
    ),
}
_ONLY_A_PATH = (
    r"[\s|`+│─-]{0,80}[├└]─+ [^\s#]+"
    r"|[\s*+-]{0,80}[`\"]?[\w.@-]{0,80}[/.][\w./@-]{0,200}[`\"]?,?(?: \(\d[\w ,.]{0,20}\))?"
)


def audit_cache(root: str) -> Json:
    root = os.path.realpath(root)
    is_capsule = Capsule(root).exists()
    texts, findings = _startup_texts(root, STARTUP if is_capsule else PROJECT_STARTUP)
    sizes = {file: len(text.encode()) for file, text in texts.items()}
    findings += [finding for file, text in texts.items() for finding in volatile(file, text)]
    if 0 < (budget := read_rules(root).startup_max_bytes) < sum(sizes.values()):
        cure = f"the start-up files pass startup_max_bytes ({budget:,}); move detail into notes or lessons"
        findings.append(Finding(file=shown(max(sizes, key=sizes.__getitem__)), rule="size", message=cure))
    return {
        "ok": not findings,
        "kind": "capsule" if is_capsule else "project",
        "startup_files": [
            {"file": shown(file), "bytes": sizes[file], "lines": len(text.splitlines())} for file, text in texts.items()
        ],
        "total_bytes": sum(sizes.values()),
        "findings": [finding.to_json() for finding in findings],
        "limits": LIMITS,
    }


def volatile(file: str, text: str) -> list[Finding]:
    lines = text.split("\n")
    found = {
        (number, rule)
        for rule, (pattern, _) in _VOLATILE.items()
        for number, line in enumerate(lines, 1)
        if re.search(pattern, line, re.IGNORECASE)
    }
    for is_path, run in groupby(enumerate(lines, 1), lambda row: bool(re.fullmatch(_ONLY_A_PATH, row[1].rstrip()))):
        if is_path and len(rows := list(run)) >= _INVENTORY_LINES:
            found.add((rows[0][0], "inventory"))
    return [Finding(file=shown(file), line=line, rule=rule, message=_VOLATILE[rule][1]) for line, rule in sorted(found)]


def _startup_texts(root: str, names: tuple[str, ...]) -> tuple[dict[str, str], list[Finding]]:
    """Those that exist and those that they import, each once however many links lead to it."""
    texts, findings, seen = {}, [], set()
    pending = list(names)
    for file in pending:
        path = os.path.join(root, file)
        if files.is_inside(root, path) and os.path.isfile(path) and os.path.realpath(path) not in seen:
            seen.add(os.path.realpath(path))
            try:
                texts[file] = files.read_text(path)
                pending += _imports(file, texts[file])
            except (FormatError, OSError) as error:
                findings.append(Finding.of_error(file, "unread", error))
    return texts, findings


def _imports(file: str, text: str) -> Iterator[str]:
    lines = text.split("\n")
    for line, in_fence in zip(lines, markdown.fenced(lines)):
        for target in () if in_fence else re.findall(r"(?<!\S)@([\w./-]{1,200}\.\w+)", line):
            yield posixpath.normpath(posixpath.join(posixpath.dirname(file), target))
