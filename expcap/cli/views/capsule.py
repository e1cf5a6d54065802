"""What the capsule's commands and the audits say. A check's view is a whole result, as it also has an exit code."""

from __future__ import annotations

from expcap.base.errors import NeedsPerson
from expcap.capsule.audit.prefix import CacheAudit
from expcap.capsule.audit.public import PublicAudit
from expcap.capsule.build import BuildResult, DescribedNote
from expcap.capsule.create import InitResult
from expcap.capsule.folder import ReportedFinding, Verdict
from expcap.capsule.keeping import ListedNotes, PlacedNotes, RemovedNotes
from expcap.capsule.maintenance import Maintenance
from expcap.capsule.remember import Remembered
from expcap.capsule.routing import RoutedNotes
from expcap.cli.command import Result
from expcap.cli.views.terminal import bold, dim, green, red, yellow
from expcap.text.strings import clip, one_line, plural

_REVISION_SHOWN = 12
_TEXT_LISTED = 200


def initialised(data: InitResult, build_command: str) -> str:
    lines = [f"Created {plural(len(data['created']), 'file')} in {data['root']}."]
    if data["kept"]:
        lines.append(f"Already there: {', '.join(data['kept'])}.")
    lines.append(built(data["build"]) if "build" in data else f"Next, run: {build_command}")
    lines.append(dim("Point an agent at its AGENTS.md. Set EXPCAP_CAPSULE to use its notes in every project."))
    return "\n".join(lines)


def built(data: BuildResult) -> str:
    skipped = [yellow(f"Skipped {line}") for line in _listed(data["skipped"])]
    return "\n".join([*skipped, _build_summary(data)])


def routed(data: RoutedNotes) -> str:
    parts = []
    for note in data["notes"]:
        place = f"{note['file']}:{note['start_line']}-{note['end_line']}"
        lines = [f"{bold(note['title'])}  {dim(place)}", note["text"], dim(_about(note))]
        if note["caution"]:
            lines.append(yellow(f"Caution: {note['caution']}."))
        parts.append("\n".join(filter(None, lines)))
    for item in data["withheld"]:
        parts.append(yellow(f"Withheld {item['file']}:{item['start_line']}: {item['reason']}."))
    return "\n\n".join(parts) or "No note matches."


def listed(data: ListedNotes) -> str:
    parts = []
    for note in data["notes"]:
        place = f"{note['file']}:{note['start_line']}"
        lines = [f"{bold(note['title'])}  {dim(place)}"]
        if note["text"].rstrip(".。") != note["title"]:
            lines.append(clip(one_line(note["text"]), _TEXT_LISTED))
        lines.append(dim(_about(note)))
        if note["origin"]:
            lines.append(f"It was remembered in {note['origin']}.")
        if note["in_conflict"]:
            lines.append(yellow("Withheld: in an unsettled conflict."))
        parts.append("\n  ".join(filter(None, lines)))
    return "\n".join([*parts, *data["next_steps"]]) or "There are no notes yet."


def removed(data: RemovedNotes) -> str:
    return "\n".join(f"Removed {bold(note['title'])} ({note['id']})." for note in data["removed"])


def placed(data: PlacedNotes) -> str:
    lines = [f"{bold(note['title'])} is now {_whose(note)}." for note in data["placed"]]
    lines += [f"Still unplaced: {note['title']}  {dim(note['id'])}" for note in data["unplaced"]]
    return "\n".join([*lines, *data["next_steps"]]) or "Every note has its place already."


def remembered(data: Remembered) -> Result:
    note = data["note"]
    opening = "Remembered" if data["written"] else "Already known:"
    text = f"{opening} {bold(note['title'])} at {note['file']}:{note['start_line']}, {_whose(note)}."
    if data["replaced"]:
        text += f" It replaces {', '.join(data['replaced'])}."
    if data["conflict"]:
        return Result(data=data, text=f"{text}\n{yellow(data['reason'])}", exit_code=NeedsPerson.exit_code)
    if not data["ok"]:
        lines = [text, yellow("The note is saved, but the capsule does not validate:"), *_listed(data["findings"])]
        return Result(data=data, text="\n".join(lines), exit_code=1)
    return Result(data=data, text=text)


def validated(data: Verdict, *details: str) -> Result:
    return verdict(data, "The capsule is whole, current and safe.", *details)


def maintained(data: Maintenance, notes_command: str) -> Result:
    details = [_build_summary(data["build"])]
    if data["unconfirmed"]:
        notes = plural(len(data["unconfirmed"]), "note")
        details.append(dim(f"{notes} by an agent will join projects once you delete the by=agent line."))
    if data["unplaced"]:
        details.append(dim(f"No project is named for {plural(len(data['unplaced']), 'note')}."))
    if data["unconfirmed"] or data["unplaced"]:
        details.append(dim(f"To see which: {notes_command}"))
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


def _about(note: DescribedNote) -> str:
    facts = [note["id"], note["date"] or "undated", _whose(note)]
    if note["standing"]:
        facts.append("standing")
    if note["by_agent"]:
        facts.append("by an agent, unconfirmed")
    return ", ".join(facts)


def _whose(note: DescribedNote) -> str:
    if note["scope"] == "project":
        return f"for the project {note['project']}"
    if note["scope"] == "unplaced":
        return "for an unnamed project"
    return f"for every project (learned in {note['project']})" if note["project"] else "for every project"


def _listed(findings: list[ReportedFinding]) -> list[str]:
    return [f"{item['file']}:{item['line']}: {item['rule']}: {item['message']}" for item in findings]


def _build_summary(data: BuildResult) -> str:
    state = f"wrote {plural(len(data['changed']), 'file')}" if data["changed"] else "nothing changed"
    return f"Built {plural(data['note_count'], 'note')} at revision {data['revision'][:_REVISION_SHOWN]}; {state}."
