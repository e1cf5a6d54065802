"""The capsule: a person's own memory, in a folder."""

from __future__ import annotations

import sys

from expcap.base.errors import FormatError, NeedsPerson, UsageError
from expcap.base.types import Json
from expcap.capsule import build as builder
from expcap.capsule import create, search
from expcap.capsule import validate as validator
from expcap.capsule.audit import prefix
from expcap.capsule.folder import Capsule, Finding
from expcap.capsule.remember import MAX_NOTE_CHARACTERS, NoteDraft, add
from expcap.capture.priors import prior, propose_prior
from expcap.cli.command import Call, Result, command, flag, option
from expcap.cli.commands.audits import ANY_ROOT, folder, given_root, listed, verdict
from expcap.cli.views.terminal import bold, dim, yellow
from expcap.govern.standing import standing
from expcap.store import files
from expcap.store.lessons.notes import FILE_OF_KIND
from expcap.store.settings import read_caller, read_settings
from expcap.store.store import Store
from expcap.text.strings import decode, plural

_ROOT = option("root", "the capsule's folder", metavar="ROOT")


@command(
    _ROOT,
    flag("--build", "also generate its packs and indexes"),
    flag("--vendor", "copy expcap in, with a Makefile, so that it works alone"),
)
def init(call: Call) -> Result:
    """Files that exist are kept, so it also repairs a capsule."""
    capsule = Capsule(given_root(call))
    data = create.create(capsule, vendor=call.args.vendor)
    lines = [f"Created {plural(len(data['created']), 'file')} in {capsule.root}."]
    lines += [f"Kept as they were: {', '.join(data['kept'])}."] if data["kept"] else []
    if call.args.build:
        with capsule.lock():
            data["build"] = builder.build(capsule, capsule.read())
    lines.append(_built(data["build"]) if call.args.build else "Run `expcap build` on it next.")
    lines.append(dim("Point an agent at its AGENTS.md. Set EXPCAP_CAPSULE to use its notes in every project."))
    return Result(data=data, text="\n".join(lines))


@command(_ROOT)
def build(call: Call) -> Result:
    """Unsafe files are skipped and reported. Unchanged notes give the same bytes anywhere."""
    capsule = Capsule.open(given_root(call))
    with capsule.lock():
        data = builder.build(capsule, capsule.read())
    return Result(data=data, text=_built(data))


@command(_ROOT)
def validate(call: Call) -> Result:
    capsule = Capsule.open(given_root(call))
    return verdict(validator.validate(capsule, capsule.read(), call.environ), "The capsule is whole, current and safe.")


@command(
    _ROOT,
    option("--kind", "what it is about", choices=tuple(FILE_OF_KIND), required=True),
    option("--title", "default: the text's first sentence"),
    option("--text", "the note"),
    option("--text-file", "a file that holds the note, or - for standard input", metavar="FILE"),
    flag("--conflict", "it contradicts an earlier note, and a person must settle which holds"),
)
def remember(call: Call) -> Result:
    """It refuses secrets and writes nothing twice. A contradiction is marked, and exits 3."""
    args = call.args
    if bool(args.text) == bool(args.text_file):
        raise UsageError("give either --text TEXT or --text-file FILE")
    draft = NoteDraft(
        file=FILE_OF_KIND[args.kind],
        title=args.title,
        text=args.text or _read_note(args.text_file),
        by_agent=bool(read_caller(call.environ).agent),
        conflict=args.conflict,
    )
    return _remember(call, Capsule.open(given_root(call)), draft)


def save_personal_prior(call: Call) -> Result:
    root = read_settings(call.environ).capsule
    if not root:
        raise UsageError("the personal level is your capsule; `expcap init` one and set EXPCAP_CAPSULE to its folder")
    capsule, args = Capsule.open(root), call.args
    lesson = prior(args.title, args.content, args.knowledge_kind).replace(level="personal")
    if read_caller(call.environ).agent:
        data = propose_prior(call.store, lesson)
        return Result(data=data, text=f"{data['candidate_id']}: {data['reason']}")
    draft = NoteDraft(
        file=FILE_OF_KIND["user"], title=lesson.title, text=lesson.hint, kind=lesson.kind, priority="high"
    )
    return _remember(call, capsule, draft)


@command(_ROOT, option("query", "a task or a few words", nargs="+", metavar="QUERY"))
def route(call: Call) -> Result:
    """It gives at most three sections, with their files and lines, and often none."""
    capsule = Capsule.open(given_root(call))
    memory = capsule.read()
    call.warnings += [f"skipped {item.file}:{item.line}: {item.message}" for item in memory.skipped]
    found, in_doubt = search.find(capsule, memory, " ".join(call.args.query)), memory.in_doubt()
    notes = [builder.describe(note) for note in found if note.id not in in_doubt]
    withheld = [
        {"id": note.id, "file": note.file, "start_line": note.first_line, "reason": "in an unsettled conflict"}
        for note in found
        if note.id in in_doubt
    ]
    lines = [
        f"{bold(note['title'])}  {dim('{file}:{start_line}-{end_line}'.format(**note))}\n{note['text']}".rstrip()
        for note in notes
    ]
    lines += [yellow("Withheld {file}:{start_line}: {reason}.".format(**item)) for item in withheld]
    return Result(data={"notes": notes, "withheld": withheld}, text="\n\n".join(lines) or "No note matches.")


@command(ANY_ROOT)
def check_conflicts(call: Call) -> Result:
    """In a capsule it looks for CONFLICT markers; in a project, for lessons that contradict each other."""
    capsule = Capsule(folder(call))
    findings = capsule.read().conflicts() if capsule.exists() else _conflicting_lessons(call, capsule.root)
    return verdict({"ok": not findings, "findings": [item.to_json() for item in findings]}, "No conflicts.")


@command(_ROOT)
def maintain(call: Call) -> Result:
    """It runs build, check-conflicts, validate and audit-cache, and fails if any of them does."""
    capsule = Capsule.open(given_root(call))
    with capsule.lock():
        memory = capsule.read()
        built = builder.build(capsule, memory)
        validation = validator.validate(capsule, memory, call.environ)
    conflicts = [item.to_json() for item in memory.conflicts()]
    is_readable = not any(item["rule"] == "format" for item in validation["findings"])
    cache: Json = prefix.audit_cache(capsule.root) if is_readable else {"ok": False, "findings": []}
    findings = [*validation["findings"], *(item for item in cache["findings"] if item not in validation["findings"])]
    unconfirmed = [note.place for note in memory.notes if note.by_agent]
    data = {
        "ok": not findings,
        "findings": findings,
        "build": built,
        "conflicts": {"ok": not conflicts, "findings": conflicts},
        "validation": validation,
        "cache": cache,
        "unconfirmed": unconfirmed,
    }
    waiting = f"{plural(len(unconfirmed), 'note')} by an agent will join projects once you delete the by=agent line."
    details = [_built({**built, "skipped": []})]
    if unconfirmed:
        details.append(dim(waiting))
    return verdict(data, "The capsule is whole, current and safe.", *details)


def _remember(call: Call, capsule: Capsule, draft: NoteDraft) -> Result:
    with capsule.lock():
        note, written = add(capsule, draft)
        memory = capsule.read()
        builder.build(capsule, memory)
        validation = validator.validate(capsule, memory, call.environ)
    data = {
        "asset_id": note.id,
        "level": "personal",
        "path": capsule.path(note.file),
        "note": builder.describe(note),
        "written": written,
        "conflict": bool(note.conflict_lines),
        "conflicts": list(note.disputes),
        **validation,
    }
    text = f"{'Remembered' if written else 'Already known:'} {bold(note.title)} at {note.place}."
    if note.conflict_lines:
        reason = (
            f"It contradicts another note; a person must settle the CONFLICT at {note.file}:{note.conflict_lines[0]}."
        )
        return Result(
            data={**data, "reason": reason}, text=f"{text}\n{yellow(reason)}", exit_code=NeedsPerson.exit_code
        )
    problems = [yellow("The note is saved, but the capsule does not validate:"), *listed(validation["findings"])]
    return Result(data=data, text="\n".join([text, *([] if data["ok"] else problems)]), exit_code=int(not data["ok"]))


def _read_note(path: str) -> str:
    limit = 4 * MAX_NOTE_CHARACTERS
    try:
        return decode(sys.stdin.buffer.read(limit + 4)) if path == "-" else files.read_text(path, limit)
    except (FormatError, OSError) as error:
        raise files.located(path, error) from None


def _built(data: Json) -> str:
    state = f"wrote {plural(len(data['changed']), 'file')}" if data["changed"] else "nothing changed"
    summary = f"Built {plural(data['note_count'], 'note')} at revision {data['revision'][:12]}; {state}."
    return "\n".join([*(yellow(f"Skipped {line}") for line in listed(data["skipped"])), summary])


def _conflicting_lessons(call: Call, root: str) -> list[Finding]:
    with Store(root, call.environ, warnings=call.warnings) as store:
        catalog = store.lessons
        return [
            Finding(file=catalog.locate(entry), rule="conflict", message=f"{concern.reason}; `expcap retire` one")
            for entry in catalog.all()
            if entry.source != "personal"
            for concern in standing(store, entry).concerns
            if concern.code == "conflict"
        ]
