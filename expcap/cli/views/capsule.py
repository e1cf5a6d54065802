"""What the capsule's commands and the audits say. A check's view is a whole result, as it also has an exit code."""

from __future__ import annotations

from expcap.base.errors import NeedsPerson
from expcap.capsule.audit.prefix import CacheAudit
from expcap.capsule.audit.public import PublicAudit
from expcap.capsule.build import BuildResult
from expcap.capsule.create import InitResult
from expcap.capsule.folder import ReportedFinding, Verdict
from expcap.capsule.maintenance import Maintenance
from expcap.capsule.remember import Remembered
from expcap.capsule.routing import RoutedNotes
from expcap.cli.command import Result
from expcap.cli.views.terminal import bold, dim, green, red, yellow
from expcap.text.strings import plural

_REVISION_SHOWN = 12


def initialised(data: InitResult) -> str:
    lines = [f"Created {plural(len(data['created']), 'file')} in {data['root']}."]
    if data["kept"]:
        lines.append(f"Kept as they were: {', '.join(data['kept'])}.")
    lines.append(built(data["build"]) if "build" in data else "Run `expcap build` on it next.")
    lines.append(dim("Point an agent at its AGENTS.md. Set EXPCAP_CAPSULE to use its notes in every project."))
    return "\n".join(lines)


def built(data: BuildResult) -> str:
    skipped = [yellow(f"Skipped {line}") for line in _listed(data["skipped"])]
    return "\n".join([*skipped, _build_summary(data)])


def routed(data: RoutedNotes) -> str:
    parts = []
    for note in data["notes"]:
        place = f"{note['file']}:{note['start_line']}-{note['end_line']}"
        parts.append(f"{bold(note['title'])}  {dim(place)}\n{note['text']}".rstrip())
    for item in data["withheld"]:
        parts.append(yellow(f"Withheld {item['file']}:{item['start_line']}: {item['reason']}."))
    return "\n\n".join(parts) or "No note matches."


def remembered(data: Remembered) -> Result:
    note = data["note"]
    opening = "Remembered" if data["written"] else "Already known:"
    text = f"{opening} {bold(note['title'])} at {note['file']}:{note['start_line']}."
    if data["conflict"]:
        return Result(data=data, text=f"{text}\n{yellow(data['reason'])}", exit_code=NeedsPerson.exit_code)
    if not data["ok"]:
        lines = [text, yellow("The note is saved, but the capsule does not validate:"), *_listed(data["findings"])]
        return Result(data=data, text="\n".join(lines), exit_code=1)
    return Result(data=data, text=text)


def validated(data: Verdict, *details: str) -> Result:
    return verdict(data, "The capsule is whole, current and safe.", *details)


def maintained(data: Maintenance) -> Result:
    details = [_build_summary(data["build"])]
    if data["unconfirmed"]:
        notes = plural(len(data["unconfirmed"]), "note")
        details.append(dim(f"{notes} by an agent will join projects once you delete the by=agent line."))
    return validated(data, *details)


def public_audit(data: PublicAudit) -> Result:
    scope = "that git would publish" if data["scope"] == "git" else "in the folder"
    details = [f"Checked {plural(data['files_checked'], 'file')} {scope}; {data['allowed_count']:,} allowed by review."]
    if not data["ok"]:
        details.append(dim(f"To accept one, add its path, rule and reason to allow in {data['rules_file']}."))
    return verdict(data, "Nothing private found.", *details)


def cache_audit(data: CacheAudit) -> Result:
    sizes = [f"{item['bytes']:>8,} bytes  {item['file']}" for item in data["startup_files"]]
    passed = "Nothing volatile in the start-up files." if sizes else "There are no start-up files here."
    return verdict(data, passed, *sizes, dim(data["limits"]))


def verdict(data: Verdict, passed: str, *details: str) -> Result:
    """Show a check's findings and fail, or show `passed`. The details follow either."""
    if data["ok"]:
        return Result(data=data, text="\n".join([green(passed), *details]))
    count = red(f"{plural(len(data['findings']), 'finding')}.")
    return Result(data=data, text="\n".join([*_listed(data["findings"]), count, *details]), exit_code=1)


def _listed(findings: list[ReportedFinding]) -> list[str]:
    return [f"{item['file']}:{item['line']}: {item['rule']}: {item['message']}" for item in findings]


def _build_summary(data: BuildResult) -> str:
    state = f"wrote {plural(len(data['changed']), 'file')}" if data["changed"] else "nothing changed"
    return f"Built {plural(data['note_count'], 'note')} at revision {data['revision'][:_REVISION_SHOWN]}; {state}."
