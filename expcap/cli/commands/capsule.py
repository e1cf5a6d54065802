"""The capsule: a person's own memory, in a folder."""

from __future__ import annotations

import sys

from expcap.base.errors import FormatError, UsageError
from expcap.capsule import build as building
from expcap.capsule import create, keeping, maintenance, routing
from expcap.capsule import remember as remembering
from expcap.capsule import validate as validating
from expcap.capsule.folder import Capsule
from expcap.cli.command import Call, Result, command, flag, option, repeated
from expcap.cli.commands.audits import given_root
from expcap.cli.views import capsule as view
from expcap.store import files
from expcap.store.lessons.notes import FILE_OF_KIND
from expcap.text.strings import decode

_WIDEST_CHARACTER = 4  # Bytes.
_ROOT = option("root", "the capsule's folder", metavar="ROOT")
_SCOPES = ("personal", "project")


@command(
    _ROOT,
    flag("--build", "also generate its packs and indexes"),
    flag("--vendor", "copy expcap in, with a Makefile, so that it works alone"),
)
def init(call: Call) -> Result:
    """Files that exist are kept, so it also repairs a capsule."""
    capsule = Capsule(given_root(call))
    data = create.create(capsule, call.environ, vendor=call.args.vendor, build=call.args.build)
    return Result(data=data, text=view.initialised(data, capsule.command(call.environ, "build")))


@command(_ROOT)
def build(call: Call) -> Result:
    """Unsafe files are skipped and reported. Unchanged notes give the same bytes anywhere."""
    data = building.build(_capsule(call), call.environ)
    return Result(data=data, text=view.built(data))


@command(_ROOT)
def validate(call: Call) -> Result:
    capsule = _capsule(call)
    return view.validated(validating.validate(capsule, capsule.read(), call.environ))


@command(
    _ROOT,
    option("--kind", "what it is about; needed unless it replaces a note", choices=tuple(FILE_OF_KIND)),
    option("--title", "default: the text's first sentence"),
    option("--text", "the note"),
    option("--text-file", "a file that holds the note, or - for standard input", metavar="FILE"),
    option("--scope", 'default: project for that kind and for text such as "in this repo"', choices=_SCOPES),
    option("--priority", "high makes it a standing note, which every task gets", choices=("normal", "high")),
    repeated("--replace", "the id or title of a note that it takes the place of", metavar="NOTE"),
    flag("--conflict", "it contradicts an earlier note, and a person must settle which holds"),
)
def remember(call: Call) -> Result:
    """It refuses secrets and writes nothing twice. A contradiction is marked, and exits 3."""
    args = call.args
    if bool(args.text) == bool(args.text_file):
        raise UsageError("give either --text TEXT or --text-file FILE")
    wish = remembering.Wish(
        about=args.kind, priority=args.priority, scope=args.scope, replaces=tuple(args.replace), conflict=args.conflict
    )
    text = args.text or _read_note(args.text_file)
    data = remembering.remember(
        _capsule(call), args.title, text, wish, start=call.start, environ=call.environ, warnings=call.warnings
    )
    return view.remembered(data)


@command(_ROOT)
def notes(call: Call) -> Result:
    """It lists those of every project. For a note that names none, it says where it came from if that is known."""
    data = keeping.list_notes(_capsule(call), call.environ, call.warnings)
    return Result(data=data, text=view.listed(data))


@command(_ROOT, option("notes", "a note's id, the start of it, or its title", nargs="+", metavar="NOTE"))
def remove_note(call: Call) -> Result:
    """It also settles the note's conflicts. An agent may remove only what agents wrote and no person confirmed."""
    capsule = _capsule(call)
    here = capsule.project_at(call.start, call.environ)
    data = keeping.remove_notes(capsule, call.args.notes, call.environ, call.warnings, here)
    return Result(data=data, text=view.removed(data))


@command(
    _ROOT,
    option("notes", "the id or title of a note to give to this project", nargs="*", metavar="NOTE"),
    flag("--all", "also give this project every unplaced note whose origin is not known"),
    option("--scope", "personal gives them to you instead, for every project", choices=_SCOPES, default="project"),
)
def place_notes(call: Call) -> Result:
    """With no NOTE, each unplaced note whose origin is known goes to that project."""
    args = call.args
    placing = keeping.Placing(names=tuple(args.notes), the_rest=args.all, scope=args.scope, start=call.start)
    data = keeping.place_notes(_capsule(call), placing, call.environ, call.warnings)
    return Result(data=data, text=view.placed(data))


def save_personal_prior(call: Call) -> Result:
    args = call.args
    data = remembering.save_personal_prior(
        args.title, args.content, args.knowledge_kind, start=call.start, environ=call.environ, warnings=call.warnings
    )
    if "candidate_id" in data:
        return Result(data=data, text=f"{data['candidate_id']}: {data['reason']}")
    return view.remembered(data)


@command(_ROOT, option("query", "a task or a few words", nargs="+", metavar="QUERY"))
def route(call: Call) -> Result:
    """It gives at most three matching notes, often none, and every standing one. In a project, none is another's."""
    capsule = _capsule(call)
    here = capsule.project_at(call.start, call.environ)
    data = routing.route(capsule, " ".join(call.args.query), here, call.warnings)
    return Result(data=data, text=view.routed(data))


@command(_ROOT)
def maintain(call: Call) -> Result:
    """It runs build, check-conflicts, validate and audit-cache, and fails if any of them does."""
    capsule = _capsule(call)
    return view.maintained(maintenance.maintain(capsule, call.environ), capsule.command(call.environ, "notes"))


def _capsule(call: Call) -> Capsule:
    return Capsule.open(given_root(call))


def _read_note(path: str) -> str:
    limit = _WIDEST_CHARACTER * remembering.MAX_NOTE_CHARACTERS
    try:
        if path == "-":
            return decode(sys.stdin.buffer.read(limit + _WIDEST_CHARACTER))  # Enough to show that it is too long.
        return files.read_text(path, limit)
    except (FormatError, OSError) as error:
        raise files.located(path, error) from None
