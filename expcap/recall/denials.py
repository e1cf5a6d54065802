"""Commands that an approved lesson refuses. No fault lifts a refusal: the last good patterns stay in force."""

from __future__ import annotations

from expcap.base import clock
from expcap.base.errors import ExpcapError
from expcap.store.lessons import patterns
from expcap.store.lessons.patterns import Denial, Patterns
from expcap.text.strings import digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from expcap.shell.syntax import Command
    from expcap.store.lessons.sources import Source
    from expcap.store.store import Store
    from expcap.store.workspace import Checkout

_MOST_CHECKED_EACH_CALL = 500  # Files. Among more, an edit in place is seen when the next conversation starts.


def refusal(denials: Sequence[Denial], commands: Sequence[Command], checkout: Checkout) -> Denial | None:
    """Return the first denial that refuses one of the commands here."""
    for denial in denials:
        is_met = any(command.matches(pattern) for pattern in denial.deny for command in commands)
        if is_met and _applies(denial, checkout):
            return denial
    return None


def catch_edits(store: Store) -> None:
    """Look at every lesson file, unless each call does so anyway."""
    last_good = patterns.load(store.workspace, store.environ)
    if last_good and last_good.file_count <= _MOST_CHECKED_EACH_CALL:
        return
    try:
        refresh(store, last_good, thorough=True)
    except ExpcapError as error:
        store.warn(str(error))


def refresh(store: Store, last_good: Patterns | None, *, thorough: bool = False) -> Patterns:
    """Return the current patterns, compiling them again if a lesson has changed. A fault raises, and saves nothing."""
    sources = _sources(store)
    known = last_good or Patterns()
    is_large = known.file_count > _MOST_CHECKED_EACH_CALL
    if is_large and not thorough and known.quick_stamp == _quick_stamp(sources, known):
        return known

    # Stamps are taken before the files are read, so that an edit in between is seen by the next call.
    listings = [source.listing() for source in sources if source.editable_in_place]
    commits = [source.version() for source in sources if not source.editable_in_place]
    current = known.replace(
        trusted_ref=store.workspace.trusted_ref,
        file_count=sum(map(len, listings)),
        quick_stamp=_quick_stamp(sources, known),
        full_stamp=digest(clock.today(), repr(listings), *commits),  # A lesson may expire overnight.
    )
    if current.full_stamp != known.full_stamp:
        from expcap.recall.compiler import compile_denials

        current = current.replace(denials=compile_denials(sources, known.denials, store.deadline))
    if current != last_good:
        patterns.save(store.workspace, store.environ, current)
    return current


def _sources(store: Store) -> list[Source]:
    """Return the sources that may deny. Raise an error for one that is out of reach, which must not look empty."""
    workspace = store.workspace
    if workspace.git_error:
        raise workspace.git_error
    if workspace.trusted_ref and not workspace.trusted_commit:
        raise ExpcapError(f"trusted_ref {workspace.trusted_ref} is missing; run `git fetch`")
    return [source for source in store.lesson_sources() if source.name != "personal"]


def _quick_stamp(sources: Sequence[Source], compiled: Patterns) -> str:
    stamps = [clock.today()]
    for source in sources:
        stamps.append(source.version())
        if source.editable_in_place:
            stamps += [source.stamp(denial.file) for denial in compiled.denials if denial.source == source.name]
    return digest(*stamps)


def _applies(denial: Denial, checkout: Checkout) -> bool:
    if not denial.applies_when:
        return True
    from expcap.govern.scope import unmet_condition

    return not unmet_condition(denial.applies_when, checkout)
