"""What must not be published, told from a file's name and content. Nothing here quotes what it finds."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator

from expcap.base.errors import FormatError
from expcap.capsule.audit.rules import Rules
from expcap.capsule.folder import Finding, shown
from expcap.store.lessons import notes
from expcap.text.redact import MARK, find_secrets
from expcap.text.strings import decode

CURES = {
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
# By path, in lower case and with a slash in front.
_PATHS = {
    "browser-profile": (
        r"/(?:cookies(?:\.sqlite|\.txt|\.binarycookies|-journal)|login data|web data|local state|logins\.json"
        r"|key[34]\.db|places\.sqlite|formhistory\.sqlite|cert[89]\.db|storage[_-]?state\.json)$"
        r"|/(?:default|profile \d+|network)/(?:cookies|history|preferences|bookmarks)$"
        r"|/(?:local storage/leveldb|\.mozilla|google-chrome|user data/default|playwright/\.auth"
        r"|(?:chrome|chromium|firefox|browser)[_-](?:profile|user[_-]data))/"
    ),
    "credential-file": (
        r"/(?:\.env(?:\.(?!.*(?:example|sample|template|dist|defaults))[^/]+)?|(?!example|sample)[^/]+\.env|[._]netrc"
        r"|\.pgpass|\.pypirc|\.git-credentials|\.htpasswd|\.vault-token|id_(?:rsa|dsa|ecdsa|ed25519)|kubeconfig"
        r"|\.?credentials(?:\.(?:json|ya?ml|toml|ini|csv))?|secrets?\.(?:json|ya?ml|toml)|oauth_creds\.json"
        r"|(?:client[_-]secret|service[_-]account)[^/]{0,100}\.json|\.codex/auth\.json|\.kube/config"
        r"|\.docker/config\.json|[^/]+\.(?:p12|pfx|jks|keystore|kdbx|ppk|key|tfstate))$"
    ),
    "agent-log": (
        r"/\.(?:claude/projects|codex/(?:archived_)?sessions|gemini/tmp|specstory/history)/"
        r"|/(?:rollout-\d[^/]*\.jsonl|\.aider\.(?:chat|input|llm)\.history(?:\.md)?|\.[a-z]+_history"
        r"|\.(?:claude|codex)/history\.jsonl)$"
    ),
    "memory": (r"/\.agent-memory/|/\.expcap/projects/|/claude\.local\.md$|/injections/latest\.(?:md|json)$"),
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
HOME_FOLDER = (
    r"(?:(?<![\w.~}/-])/|(?<=file://)/|/mnt/[a-z]/|\b[A-Za-z]:[\\/]{1,4})(?:home|Users)[\\/]{1,4}(\w[\w.-]{0,60})"
)
_ANYONE = r"(?i)(?:(?:your|my|some|the)[_-]?)?(?:user)?[_-]?(?:name)?|you|me|someone|example|shared|public|runner|x+"
_ADDRESS = r"(?<![\w.+%/:-])([\w.+-]{1,64})@((?:[A-Za-z0-9-]{1,63}\.){1,8}[A-Za-z]{2,24})\b(?![:(\w])"
_NOBODY = r"(?i)git|no-?reply|user|you|name|email|foo|test|someone|security|support|info|contact|hello"
_NOWHERE = (
    r"(?i)(?:^|\.)(?:example(?:\.\w+)?|invalid|test|localhost|noreply\.github\.com|png|jpe?g|svg|md|json|service)$"
)


def by_name(file: str) -> Finding | None:
    """A file that is a leak whatever it holds. If its folder is the leak, the finding names the folder."""
    for rule, pattern in _PATHS.items():
        if match := re.search(pattern, f"/{file.lower()}"):
            return _finding(file[: match.end() - 1], 1, rule)
    return None


def by_content(file: str, data: bytes, rules: Rules, *, in_memory: bool = False) -> list[Finding]:
    """`in_memory` says that the file is among a capsule's notes."""
    text, is_binary = _text(data)
    hits = [(start, "secret") for start, end, _ in find_secrets(text) if text[start:end] != MARK]
    hits += _private(text, rules)
    starts = [match.end() for match in re.finditer("\n", text)] if hits and not is_binary else []
    found = {(bisect_right(starts, position) + 1, rule) for position, rule in hits}
    found |= {(1, rule) for _, rule in _private(file, rules)} | {(1, "secret") for _ in find_secrets(file)}
    if _is_log(file, text):
        found.add((1, "agent-log"))
    if notes.is_note_file(file) and (in_memory or re.search(_NOTE_FILES, f"/{file.lower()}")):
        found |= {(note.first_line, "memory") for note in notes.parse(file, text)[:1]}
    elif text.strip() and (in_memory or file.endswith("state/current/index/notes.jsonl")):
        found |= {(1, "memory")} if file.rpartition("/")[2].lower() not in ("readme.md", ".gitkeep") else set()
    return [_finding(file, line, rule) for line, rule in sorted(found)]


def _finding(file: str, line: int, rule: str) -> Finding:
    return Finding(file=shown(file), line=line, rule=rule, message=CURES[rule])


def _text(data: bytes) -> tuple[str, bool]:
    """The text, or a binary file's readable runs; and whether it is binary."""
    try:
        return decode(data), False
    except FormatError:
        if b"\0" in data:
            return b"\n".join(re.findall(rb"[ -~]{16,}", data)).decode(), True
        return data.decode(errors="replace"), False


def _private(text: str, rules: Rules) -> Iterator[tuple[int, str]]:
    for match in re.finditer(HOME_FOLDER, text) if "home" in text or "Users" in text else ():
        if not re.fullmatch(_ANYONE, match[1].rstrip(".")):
            yield match.start(), "private-path"
    for match in re.finditer(_ADDRESS, text, re.ASCII) if "@" in text else ():
        is_decorator = match[1] == "n" or not match[1].strip("+-.")  # After "\n", or in a diff.
        if not (is_decorator or re.fullmatch(_NOBODY, match[1]) or re.search(_NOWHERE, match[2])):
            yield match.start(), "private-handle"
    for rule, terms in (("private-handle", rules.private_terms), ("vendor-term", rules.vendor_terms)):
        for term in filter(None, map(str.strip, terms)):
            for match in re.finditer(rf"(?i)(?<![a-z0-9]){re.escape(term)}(?![a-z0-9])", text):
                yield match.start(), rule


def _is_log(file: str, text: str) -> bool:
    """Records, one to a line, that carry a conversation."""
    lines = [line.strip() for line in text[:500_000].split("\n", 40)[:40] if line.strip()]
    is_records = file.lower().endswith(".jsonl") or (len(lines) > 1 and all(line[0] == "{" for line in lines))
    if is_records:
        return any(re.search(_LOG_KEYS, line) for line in lines)
    return file.lower().endswith(".json") and all(f'"{key}"' in text[:2000] for key in ("sessionId", "messages"))
