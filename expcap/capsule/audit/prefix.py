"""The files that open every conversation, and what in them would change from one to the next."""

from __future__ import annotations

import os
import posixpath
import re
from collections import deque
from collections.abc import Iterator
from itertools import groupby
from typing import Literal, NamedTuple, TypedDict

from expcap.base.errors import FormatError
from expcap.capsule.audit.rules import read_rules
from expcap.capsule.folder import STARTUP, Capsule, Finding, Verdict, VolatileRule, reported, shown
from expcap.model.hosts import HOSTS
from expcap.store import files
from expcap.store.workspace import GUIDE, PROJECT_PROMPT
from expcap.text import markdown


class _Volatility(NamedTuple):
    pattern: str  # What gives it away, in any letter case.
    message: str


class StartupFile(TypedDict):
    file: str
    bytes: int
    lines: int


class CacheAudit(Verdict):
    kind: Literal["capsule", "project"]
    startup_files: list[StartupFile]
    total_bytes: int
    limits: str


_PROJECT_STARTUP = (
    # AGENTS.md leads because the others often link to it, and a file is reported under the first of its names.
    *HOSTS["codex"].instruction_files,
    GUIDE,
    PROJECT_PROMPT,
    *(file for host in HOSTS.values() for file in host.instruction_files),
    ".cursorrules",
    ".github/copilot-instructions.md",
)
_LIMITS = "This reads files only. It says nothing about whether a provider caches them."
_INVENTORY_LINES = 10
_LABEL_END = r"[\"'*`]{0,3}[ \t]?[:=：]"
_DAY = r"(?:\d{4}[-/年]\d\d?[-/月]\d\d?|\d\d?/\d\d?/\d{4}|[a-z]{3,9} \d\d?,? \d{4}|\d\d? [a-z]{3,9} \d{4}|1\d{9})"
_VOLATILE: dict[VolatileRule, _Volatility] = {
    "timestamp": _Volatility(
        r"\b\d{4}-\d\d-\d\d[T ]\d\d:\d\d|\b\d\d:\d\d:\d\d [a-z]{3,4} \d{4}|\$\(date\b"
        r"|(?:updated|generated|modified|built|created|synced|refreshed|today|as of|\bdate|timestamp|更新|生成|日期)"
        rf"[^\n\d]{{0,16}}?{_DAY}",
        "holds a time that will change; remove it",
    ),
    "working-directory": _Volatility(
        r"(?<![\w.~}/-])/(?:home|Users|root|(?:private/)?var/folders|workspaces?)/\w|/tmp/(?:tmp|[\w.-]{0,40}\d)"
        rf"|\b[a-z]:\\{{1,2}}Users\\|\$\(pwd\)|(?:\bcwd|\bpwd|(?:working|current)[ _]dir\w*|工作目录){_LABEL_END}"
        r"[ \"'`*]{0,6}(?:/|[a-z]:\\)",
        "names a folder of one machine; use a relative path",
    ),
    "id": _Volatility(
        r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b"
        rf"|\b(?:(?:session|run|request|trace|activation|conversation|thread|build|job)[ _-]?id"
        r"|pid|commit|revision|head)"
        rf"{_LABEL_END}[ \"'`*]{{0,6}}(?=[\w-]{{0,40}}\d)[\w-]{{4}}",
        "holds the id of one run or revision; remove it",
    ),
    "inventory": _Volatility(
        r"\b(?:auto-?)?generated (?:file )?(?:inventory|list(?:ing)?|tree|index of)\b|\b\d+ directories, \d+ files"
        rf"|\b(?:(?:file|note|lesson)[ _]count|total[ _](?:files|notes|lessons)){_LABEL_END} ?\d",
        "lists or counts files, so it changes when they do; let the agent look them up",
    ),
}
_ONLY_A_PATH = (
    r"[\s|`+│─-]{0,80}[├└]─+ [^\s#]+"
    r"|[\s*+-]{0,80}[`\"]?[\w.@-]{0,80}[/.][\w./@-]{0,200}[`\"]?,?(?: \(\d[\w ,.]{0,20}\))?"
)


def audit_cache(root: str) -> CacheAudit:
    root = os.path.realpath(root)
    is_capsule = Capsule(root).exists()
    texts, findings = _startup_texts(root, STARTUP if is_capsule else _PROJECT_STARTUP)
    startup_files = []
    for file, text in texts.items():
        startup_files.append(StartupFile(file=shown(file), bytes=len(text.encode()), lines=len(text.splitlines())))
        findings += volatile(file, text)
    total_bytes = sum(item["bytes"] for item in startup_files)
    budget = read_rules(root).startup_max_bytes
    if 0 < budget < total_bytes:
        largest = max(startup_files, key=lambda item: item["bytes"])
        cure = f"the start-up files pass startup_max_bytes ({budget:,}); move detail into notes or lessons"
        findings.append(Finding(file=largest["file"], rule="size", message=cure))
    return {
        "ok": not findings,
        "kind": "capsule" if is_capsule else "project",
        "startup_files": startup_files,
        "total_bytes": total_bytes,
        "findings": reported(findings),
        "limits": _LIMITS,
    }


def volatile(file: str, text: str) -> list[Finding]:
    """Find what in a start-up file would change from one conversation to the next."""
    lines = text.split("\n")
    found: set[tuple[int, VolatileRule]] = {(number, "inventory") for number in _path_list_starts(lines)}
    for rule, volatility in _VOLATILE.items():
        for number, line in enumerate(lines, 1):
            if re.search(volatility.pattern, line, re.IGNORECASE):
                found.add((number, rule))
    return [
        Finding(file=shown(file), line=number, rule=rule, message=_VOLATILE[rule].message)
        for number, rule in sorted(found)
    ]


def _path_list_starts(lines: list[str]) -> Iterator[int]:
    """Yield the number of the first line of each long run of lines that are only paths."""
    number = 1
    for is_path, run in groupby(lines, lambda line: bool(re.fullmatch(_ONLY_A_PATH, line.rstrip()))):
        length = len(list(run))
        if is_path and length >= _INVENTORY_LINES:
            yield number
        number += length


def _startup_texts(root: str, names: tuple[str, ...]) -> tuple[dict[str, str], list[Finding]]:
    """Read the files that exist and those that they import, each once however many links lead to it."""
    texts = {}
    findings = []
    seen = set()
    pending = deque(names)
    while pending:
        file = pending.popleft()
        path = os.path.join(root, file)
        if not files.is_inside(root, path) or not os.path.isfile(path) or os.path.realpath(path) in seen:
            continue
        seen.add(os.path.realpath(path))
        try:
            texts[file] = files.read_text(path)
        except (FormatError, OSError) as error:
            findings.append(Finding.of_error(file, "unread", error))
        else:
            pending += _imports(file, texts[file])
    return texts, findings


def _imports(file: str, text: str) -> Iterator[str]:
    """Yield the files that `@path` brings into a start-up file."""
    lines = text.split("\n")
    prose = "\n".join(line for line, in_fence in zip(lines, markdown.fenced(lines)) if not in_fence)
    for target in re.findall(r"(?<!\S)@([\w./-]{1,200}\.\w+)", prose):
        yield posixpath.normpath(posixpath.join(posixpath.dirname(file), target))
