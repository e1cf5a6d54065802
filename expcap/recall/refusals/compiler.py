"""Gather the `deny` and `warn` patterns in force, straight from the lesson files."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping, Sequence
from typing import TypeVar

from expcap.base.errors import Busy, FormatError
from expcap.base.record import Record
from expcap.govern.standing import in_force
from expcap.model import lessonfile
from expcap.model.lesson import Lesson
from expcap.recall.render import fit
from expcap.shell.tripwire import Tripwire
from expcap.store.lessons.catalog import Catalog
from expcap.store.lessons.index import Entry, Index
from expcap.store.lessons.patterns import Caution, Denial, Patterns
from expcap.store.lessons.sources import Source
from expcap.text import frame
from expcap.text.redact import redact
from expcap.text.strings import encoding_of, printable

P = TypeVar("P", Denial, Caution)

# A file with none of these can have no bearing on what is refused.
_CUES = (
    b"deny",
    b"warn:",
    b"warn_",
    b"warn-",
    b'warn"',
    b"warn :",
    b"supersede",
    *(slip.encode() for slip in lessonfile.DENY_SLIPS if "deny" not in slip),
)
_UNREADABLE = "The lesson's file cannot be read, so its text is withheld. `expcap check` says why."
_MAX_REASON = 1000
_FILES_AT_ONCE = 2000


class _Part(Source):
    """Some of a source's files. One that cannot be parsed gives what it still refuses."""

    def __init__(self, whole: Source, stamps: dict[str, str]) -> None:
        self.name = whole.name
        self.unreadable: set[str] = set()
        self.was_refused = False
        self._whole = whole
        self._stamps = stamps

    def version(self) -> str:
        return "once"

    def listing(self) -> dict[str, str]:
        return self._stamps

    def prefetch(self, stamps: Mapping[str, str]) -> None:
        self._whole.prefetch(stamps)

    def read(self, file: str) -> list[Lesson]:
        try:
            return self._whole.read(file)
        except (FormatError, OSError) as error:
            self.unreadable.add(file)
            self.was_refused |= isinstance(error, OSError)
        data = self._whole.contents(file)
        text = "\n".join(data.decode(encoding_of(data), "replace").lstrip("\ufeff").splitlines())
        refusals = lessonfile.refusals(file.rpartition(".")[0], redact(printable(text).replace("\xa0", " ")))
        return [lesson.replace(title=_UNREADABLE) for lesson in refusals]


class Compilation(Record):
    denials: tuple[Denial, ...]
    cautions: tuple[Caution, ...]
    is_lasting: bool  # False if the system refused a file, as it may not the next time.


def compile_patterns(sources: Sequence[Source], last_good: Patterns, deadline: float | None) -> Compilation:
    """Return the patterns in force. A file that cannot be read keeps those that it had. Raise Busy at the deadline."""
    listings = {source: source.listing() for source in sources}
    # By name in every source, since a lesson hides one of the same id in a later source.
    relevant = {item.file for item in last_good.denials} | {item.file for item in last_good.cautions}
    for source, listing in listings.items():
        relevant |= _files_with_a_cue(source, listing, deadline)
    parts = [
        _Part(source, {file: listing[file] for file in relevant & listing.keys()})
        for source, listing in listings.items()
    ]
    catalog = Catalog(Index("", warn=lambda warning: None), parts)
    catalog.refresh()

    # Only a person's ruling lifts a denial. An agent could delete a cited file or report harm.
    entries = [entry for entry in catalog.all() if in_force(catalog.index, entry)]
    denials = [*_kept(parts, sources, last_good.denials), *(_denial(entry) for entry in entries if entry.lesson.deny)]
    cautions = [
        *_kept(parts, sources, last_good.cautions),
        *(_caution(entry) for entry in entries if entry.lesson.warns),
    ]
    return Compilation(
        denials=tuple(dict.fromkeys(denials)),
        cautions=tuple(cautions),
        is_lasting=not any(part.was_refused for part in parts),
    )


def _files_with_a_cue(source: Source, listing: dict[str, str], deadline: float | None) -> set[str]:
    """Parsing every lesson would take a hundred times as long."""
    found: set[str] = set()
    stamps = list(listing.items())
    for start in range(0, len(stamps), _FILES_AT_ONCE):
        if start and deadline and time.monotonic() > deadline:
            raise Busy("the deny and warn patterns are being compiled in the background; until then the last ones hold")
        batch = dict(stamps[start : start + _FILES_AT_ONCE])
        source.prefetch(batch)
        found.update(file for file in batch if _has_a_cue(source, file))
    return found


def _has_a_cue(source: Source, file: str) -> bool:
    try:
        text = source.contents(file).replace(b"\0", b"").lower()  # Without its NULs, UTF-16 shows its letters too.
    except FormatError:
        return False
    except OSError:
        return True
    return any(cue in text for cue in _CUES)


def _kept(parts: Sequence[_Part], sources: Sequence[Source], last_good: Sequence[P]) -> list[P]:
    """Return those of files that cannot be read, and of a library whose folder is missing, as on an unmounted disk."""
    unreadable = {part.name: part.unreadable for part in parts}
    missing = [source.name for source in sources if source.name == "library" and not os.path.isdir(source.locate(""))]
    return [item for item in last_good if item.source in missing or item.file in unreadable.get(item.source, ())]


def _caution(entry: Entry) -> Caution:
    lesson = entry.lesson
    conditions = f" Only when: {'; '.join(lesson.applies_when)}." if lesson.applies_when else ""
    return Caution(
        **vars(Tripwire.of(lesson)),
        id=lesson.id,
        source=entry.source,
        file=entry.file,
        applies_when=lesson.applies_when,
        advice=fit(frame.quote(lesson.compact_hint + conditions), _MAX_REASON),
    )


def _denial(entry: Entry) -> Denial:
    lesson = entry.lesson
    advice = fit(frame.quote(lesson.compact_hint), _MAX_REASON)
    return Denial(
        source=entry.source,
        file=entry.file,
        deny=lesson.deny,
        applies_when=lesson.applies_when,
        reason=frame.wrap(f"An approved lesson of this project refuses this command [{lesson.id}]:\n- {advice}"),
    )
