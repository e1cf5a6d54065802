"""What a folder's owner has told the audits: terms to look for, a size to keep to, and reviewed exceptions."""

from __future__ import annotations

import os

from expcap.base.errors import FormatError
from expcap.base.record import Record
from expcap.capsule.folder import RULES, Capsule
from expcap.store import files
from expcap.store.workspace import CONTROL
from expcap.text import globs

PROJECT_RULES = f"{CONTROL}/audit.json"


class Allowance(Record):
    path: str
    rule: str
    reason: str

    def covers(self, file: str, rule: str) -> bool:
        return rule == self.rule and globs.matches(f"/{self.path}", file)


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
        given = {key.strip().lower(): value for key, value in files.read_document(path, "rules file").items()}
        # A misspelt key would switch a check off without a word.
        if unknown := sorted(given.keys() - {*Rules.FIELDS, "format_version", "$schema"}):
            raise FormatError(f"{unknown[0][:40]!r} is not a key; use {', '.join(Rules.FIELDS)}")
        rules = Rules.from_json({key: [value] if isinstance(value, str) else value for key, value in given.items()})
        if not all(allowance.reason.strip() for allowance in rules.allow):
            raise FormatError("an allowance has no reason; say why it is safe")
    except FormatError as error:
        raise files.located(path, error) from None
    return rules
