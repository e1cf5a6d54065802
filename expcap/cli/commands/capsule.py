"""The capsule: a person's own memory, in a folder."""

from __future__ import annotations

import sys

from expcap.base.errors import FormatError, UsageError
from expcap.capsule import build as building
from expcap.capsule import create, maintenance, routing
from expcap.capsule import remember as remembering
from expcap.capsule import validate as validating
from expcap.capsule.folder import Capsule
from expcap.cli.command import Call, Result, command, flag, option
from expcap.cli.commands.audits import given_root
from expcap.cli.views import capsule as view
from expcap.store import files
from expcap.store.lessons.notes import FILE_OF_KIND
from expcap.store.settings import read_caller
from expcap.text.strings import decode

_WIDEST_CHARACTER = 4  # Bytes.
_ROOT = option("root", "the capsule's folder", metavar="ROOT")


@command(
    _ROOT,
    flag("--build", "also generate its packs and indexes"),
    flag("--vendor", "copy expcap in, with a Makefile, so that it works alone"),
)
def init(call: Call) -> Result:
    """Files that exist are kept, so it also repairs a capsule."""
    data = create.create(Capsule(given_root(call)), vendor=call.args.vendor, build=call.args.build)
    return Result(data=data, text=view.initialised(data))


@command(_ROOT)
def build(call: Call) -> Result:
    """Unsafe files are skipped and reported. Unchanged notes give the same bytes anywhere."""
    data = building.build(_capsule(call))
    return Result(data=data, text=view.built(data))


@command(_ROOT)
def validate(call: Call) -> Result:
    capsule = _capsule(call)
    return view.validated(validating.validate(capsule, capsule.read(), call.environ))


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
    draft = remembering.NoteDraft(
        file=FILE_OF_KIND[args.kind],
        title=args.title,
        text=args.text or _read_note(args.text_file),
        by_agent=bool(read_caller(call.environ).agent),
        conflict=args.conflict,
    )
    return view.remembered(remembering.remember(_capsule(call), draft, call.environ))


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
    """It gives at most three sections, with their files and lines, and often none."""
    data = routing.route(_capsule(call), " ".join(call.args.query), call.warnings)
    return Result(data=data, text=view.routed(data))


@command(_ROOT)
def maintain(call: Call) -> Result:
    """It runs build, check-conflicts, validate and audit-cache, and fails if any of them does."""
    return view.maintained(maintenance.maintain(_capsule(call), call.environ))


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
