"""What a folder's owner has told the audits: terms to look for, a size to keep to, and reviewed exceptions."""

from __future__ import annotations

import os

from expcap.base.errors import FormatError
from expcap.base.record import Record
from expcap.base.types import Json
from expcap.capsule.folder import RULES, Capsule, Finding
from expcap.store import files
from expcap.store.workspace import CONTROL
from expcap.text import globs

PROJECT_RULES = f"{CONTROL}/audit.json"
_LONGEST_KEY_SHOWN = 40


class Allowance(Record):
    path: str
    rule: str
    reason: str

    def covers(self, finding: Finding) -> bool:
        return finding.rule == self.rule and globs.matches(f"/{self.path}", finding.file)


class Rules(Record):
    startup_max_bytes: int = 0
    vendor_terms: tuple[str, ...] = ()
    private_terms: tuple[str, ...] = ()
    allow: tuple[Allowance, ...] = ()


def rules_file(root: str) -> str:
    return RULES if Capsule(root).exists() else PROJECT_RULES


def read_rules(root: str) -> Rules:
    path = os.path.join(root, rules_file(root))
    try:
        if not files.is_inside(root, path):
            raise FormatError("leads outside the folder; replace the link with a real file")
        return _parse(files.read_document(path, "rules file"))
    except FormatError as error:
        raise files.located(path, error) from None


def _parse(document: Json) -> Rules:
    given = {key.strip().lower(): value for key, value in document.items()}
    # A misspelt key would switch a check off without a word.
    if unknown := given.keys() - {*Rules.FIELDS, "format_version", "$schema"}:
        raise FormatError(f"{min(unknown)[:_LONGEST_KEY_SHOWN]!r} is not a key; use {', '.join(Rules.FIELDS)}")
    rules = Rules.from_json({key: [value] if isinstance(value, str) else value for key, value in given.items()})
    if not all(allowance.reason.strip() for allowance in rules.allow):
        raise FormatError("an allowance has no reason; say why it is safe")
    return rules
