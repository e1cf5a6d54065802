"""What must not be published, told from a file's name and content. Nothing here quotes what it finds."""

from __future__ import annotations

import posixpath
import re
from bisect import bisect_right
from collections.abc import Iterator

from expcap.base.errors import FormatError
from expcap.capsule.audit.rules import Rules
from expcap.capsule.folder import Finding, LeakRule, shown
from expcap.model.hosts import HOSTS
from expcap.store.lessons import notes
from expcap.text.exposure import CREDENTIAL_FILE
from expcap.text.redact import MARK, find_secrets
from expcap.text.strings import decode

_CURES: dict[LeakRule, str] = {
    "secret": "holds a secret-like value; remove it, and revoke it if it was ever pushed",
    "credential-file": "is a credential file; keep it out of the repository",
    "agent-log": "is a raw agent log or shell history; keep it out of the repository",
    "browser-profile": "is part of a browser profile, which holds sessions; keep it out of the repository",
    "memory": "holds real memory; publish only empty templates",
    "private-path": "names someone's home folder; use ~ or a relative path",
    "private-handle": "names a private address or handle; use an example one",
    "vendor-term": "uses a configured vendor term; use a neutral word",
    "cache": "is bytecode or a cache; have git ignore it",
}
_HOST_FOLDERS = "|".join(re.escape(host.home_folder) for host in HOSTS.values())
_HOST_LOGS = [log for host in HOSTS.values() for log in host.private_logs]
_HOST_INSTRUCTIONS = [file for host in HOSTS.values() for file in host.instruction_files]
_PERSONAL_INSTRUCTIONS = [file for file in _HOST_INSTRUCTIONS if ".local." in file]


def _any_path(paths: list[str]) -> str:
    """Return a pattern for these files, and for these folders (ending in a slash), at any depth."""
    patterns = []
    for path in paths:
        end = "" if path.endswith("/") else "$"
        patterns.append(f"/{re.escape(path.lower())}{end}")
    return "|".join(patterns)


# By path, in lower case and with a slash in front.
_PATHS: dict[LeakRule, str] = {
    "browser-profile": (
        r"/(?:cookies(?:\.sqlite|\.txt|\.binarycookies|-journal)|login data|web data|local state|logins\.json"
        r"|key[34]\.db|places\.sqlite|formhistory\.sqlite|cert[89]\.db|storage[_-]?state\.json)$"
        r"|/(?:default|profile \d+|network)/(?:cookies|history|preferences|bookmarks)$"
        r"|/(?:local storage/leveldb|\.mozilla|google-chrome|user data/default|playwright/\.auth"
        r"|(?:chrome|chromium|firefox|browser)[_-](?:profile|user[_-]data))/"
    ),
    "credential-file": rf"{CREDENTIAL_FILE}|/(?:{_HOST_FOLDERS})/auth\.json$",
    "agent-log": (
        _any_path([*_HOST_LOGS, ".specstory/history/"])
        + r"|/(?:rollout-\d[^/]*\.jsonl|\.aider\.(?:chat|input|llm)\.history(?:\.md)?|\.[a-z]+_history)$"
    ),
    "memory": _any_path(
        [
            *_PERSONAL_INSTRUCTIONS,
            ".agent-memory/",
            ".expcap/projects/",
            "injections/latest.md",
            "injections/latest.json",
        ]
    ),
    "cache": (
        r"/(?:__pycache__|\.(?:mypy|pytest|ruff)_cache|\.(?:parcel-)?cache|\.tox|\.venv|node_modules|\.ipynb_checkpoints)/"
        r"|\.(?:py[co]|class)$|/(?:\.ds_store|thumbs\.db|\.eslintcache|\.coverage)$"
    ),
}
_NOTE_FILES = r"/(?:memory/(?:user|projects|operations)|state/current/runtime/.+)\.md$"
_LOG_KEYS = (
    r'"(?:sessionId|session_id|parentUuid|tool_use_id)"\s*:|"role"\s*:\s*"(?:assistant|tool)"'
    r'|"type"\s*:\s*"(?:session_meta|response_item|assistant|tool_use|tool_result|gemini)"'
)
_HOME_FOLDER = (
    r"(?:(?<![\w.~}/-])/|(?<=file://)/|/mnt/[a-z]/|\b[A-Za-z]:[\\/]{1,4})(?:home|Users)[\\/]{1,4}(\w[\w.-]{0,60})"
)
_ANYONE = r"(?i)(?:(?:your|my|some|the)[_-]?)?(?:user)?[_-]?(?:name)?|you|me|someone|example|shared|public|runner|x+"
_ADDRESS = r"(?<![\w.+%/:-])([\w.+-]{1,64})@((?:[A-Za-z0-9-]{1,63}\.){1,8}[A-Za-z]{2,24})\b(?![:(\w])"
_NOBODY = r"(?i)git|no-?reply|user|you|name|email|foo|test|someone|security|support|info|contact|hello"
_NOWHERE = (
    r"(?i)(?:^|\.)(?:example(?:\.\w+)?|invalid|test|localhost|noreply\.github\.com|png|jpe?g|svg|md|json|service)$"
)
_NOT_MEMORY = ("readme.md", ".gitkeep")
# How much of a file's start is read to tell whether it is a log.
_LOG_SAMPLE_CHARACTERS = 500_000
_LOG_SAMPLE_LINES = 40
_CHAT_SAMPLE_CHARACTERS = 2000


def by_name(file: str) -> Finding | None:
    """Report a file that is a leak whatever it holds. If its folder is the leak, the finding names the folder."""
    for rule, pattern in _PATHS.items():
        if match := re.search(pattern, f"/{file.lower()}"):
            return _finding(file[: match.end() - 1], 1, rule)
    return None


def by_content(file: str, data: bytes, rules: Rules, *, in_memory: bool = False) -> list[Finding]:
    """Report what a file's content and path give away. `in_memory` says that it is among a capsule's notes."""
    text, is_binary = _text(data)
    found: set[tuple[int, LeakRule]] = {(1, rule) for _, rule in _private(file, rules)}
    if any(find_secrets(file)):
        found.add((1, "secret"))
    hits = [*_secrets(text), *_private(text, rules)]
    line_starts = []
    if hits and not is_binary:
        line_starts = [match.end() for match in re.finditer("\n", text)]
    for position, rule in hits:
        found.add((bisect_right(line_starts, position) + 1, rule))
    if _is_log(file, text):
        found.add((1, "agent-log"))
    if memory_line := _first_line_of_memory(file, text, in_memory):
        found.add((memory_line, "memory"))
    return [_finding(file, line, rule) for line, rule in sorted(found)]


def _finding(file: str, line: int, rule: LeakRule) -> Finding:
    return Finding(file=shown(file), line=line, rule=rule, message=_CURES[rule])


def _text(data: bytes) -> tuple[str, bool]:
    """Return the text, or a binary file's readable runs, and whether the file is binary."""
    try:
        return decode(data), False
    except FormatError:
        if b"\0" in data:
            return b"\n".join(re.findall(rb"[ -~]{16,}", data)).decode(), True
        return data.decode(errors="replace"), False


def _secrets(text: str) -> Iterator[tuple[int, LeakRule]]:
    for start, end, _ in find_secrets(text):
        if text[start:end] != MARK:
            yield start, "secret"


def _private(text: str, rules: Rules) -> Iterator[tuple[int, LeakRule]]:
    """Yield the position and rule of each home folder, address and configured term."""
    for position in _home_folders(text):
        yield position, "private-path"
    for position in (*_addresses(text), *_mentions(text, rules.private_terms)):
        yield position, "private-handle"
    for position in _mentions(text, rules.vendor_terms):
        yield position, "vendor-term"


def _home_folders(text: str) -> Iterator[int]:
    if "home" not in text and "Users" not in text:
        return  # Much quicker than the pattern.
    for match in re.finditer(_HOME_FOLDER, text):
        if not re.fullmatch(_ANYONE, match[1].rstrip(".")):
            yield match.start()


def _addresses(text: str) -> Iterator[int]:
    if "@" not in text:
        return
    for match in re.finditer(_ADDRESS, text, re.ASCII):
        name, domain = match.groups()
        is_decorator = name == "n" or not name.strip("+-.")  # After "\n", or in a diff.
        if not (is_decorator or re.fullmatch(_NOBODY, name) or re.search(_NOWHERE, domain)):
            yield match.start()


def _mentions(text: str, terms: tuple[str, ...]) -> Iterator[int]:
    for term in filter(None, map(str.strip, terms)):
        for match in re.finditer(rf"(?i)(?<![a-z0-9]){re.escape(term)}(?![a-z0-9])", text):
            yield match.start()


def _first_line_of_memory(file: str, text: str, in_memory: bool) -> int | None:
    """Return where a file starts to hold real memory, or None for an empty template or any other file."""
    if notes.is_note_file(file) and (in_memory or re.search(_NOTE_FILES, f"/{file.lower()}")):
        found = notes.parse(file, text)
        return found[0].first_line if found else None
    is_memory = in_memory or file.endswith("state/current/index/notes.jsonl")
    if is_memory and text.strip() and posixpath.basename(file).lower() not in _NOT_MEMORY:
        return 1
    return None


def _is_log(file: str, text: str) -> bool:
    """Tell whether a file holds a conversation, as records that are one to a line or as one JSON document."""
    sample = text[:_LOG_SAMPLE_CHARACTERS].split("\n")[:_LOG_SAMPLE_LINES]
    lines = [line.strip() for line in sample if line.strip()]
    is_records = file.lower().endswith(".jsonl") or (len(lines) > 1 and all(line[0] == "{" for line in lines))
    if is_records:
        return any(re.search(_LOG_KEYS, line) for line in lines)
    opening = text[:_CHAT_SAMPLE_CHARACTERS]
    return file.lower().endswith(".json") and '"sessionId"' in opening and '"messages"' in opening
