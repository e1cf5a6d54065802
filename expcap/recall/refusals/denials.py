"""Commands that an approved lesson refuses. No fault lifts a refusal: the last good patterns stay in force."""

from __future__ import annotations

from expcap.base import clock
from expcap.base.errors import ExpcapError
from expcap.store.lessons import patterns
from expcap.store.lessons.patterns import Denial, Patterns
from expcap.store.settings import Settings
from expcap.store.workspace import LESSONS, TolerantWorkspace
from expcap.text.strings import digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from expcap.shell.syntax import Command
    from expcap.store.lessons.sources import Source
    from expcap.store.store import Store
    from expcap.store.workspace import Checkout

_MOST_CHECKED_EACH_CALL = 500  # Files. Among more, an edit in place is seen when the next conversation starts.
_UNCONFIRMED = "A lesson in this checkout refuses this command, and trusted_ref cannot be read. Run `expcap doctor`."


def refusal(denials: Sequence[Denial], commands: Sequence[Command], checkout: Checkout) -> Denial | None:
    """Return the first denial that refuses one of the commands here."""
    if not denials:
        return None
    from expcap.shell.patterns import matches

    forms = {form for command in commands for form in command.forms()}
    for denial in denials:
        is_met = any(matches(pattern, form) for pattern in denial.deny for form in forms)
        if is_met and _applies(denial, checkout):
            return denial
    return None


def suspicion(denials: Sequence[Denial], commands: Sequence[Command], checkout: Checkout) -> Denial | None:
    """Return the first denial whose words are in a part of the line that could not be read."""
    unread = "\n".join(command.unread for command in commands if command.unread)
    if not unread:
        return None
    from expcap.shell.patterns import may_be_in

    for denial in denials:
        if any(may_be_in(pattern, unread) for pattern in denial.deny) and _applies(denial, checkout):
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
        from expcap.recall.refusals.compiler import compile_patterns

        compiled = compile_patterns(sources, known, store.deadline)
        current = current.replace(denials=compiled.denials, cautions=compiled.cautions)
        repository = store.workspace.repository
        is_rebasing = bool(repository and repository.rebased_branch())
        if is_rebasing:  # The commit that adds a lesson may not have been replayed yet.
            current = current.replace(denials=tuple(dict.fromkeys(compiled.denials + known.denials)))
        if is_rebasing or not compiled.is_lasting:
            current = current.replace(quick_stamp="", full_stamp="")
    if current != last_good:
        patterns.save(store.workspace, store.environ, current)
    return current


def of_project_alone(
    checkout: Checkout, environ: Mapping[str, str], known: Patterns, deadline: float
) -> tuple[Denial, ...]:
    """Return the project's own denials, for when the settings or the library cannot be read. Nothing is saved."""
    from expcap.recall.refusals.compiler import compile_patterns
    from expcap.store.lessons.sources import CommittedLessons, LessonFolder

    trusted_ref = environ.get("EXPCAP_TRUSTED_REF") or known.trusted_ref
    working_tree = LessonFolder("project", checkout.path(LESSONS))
    try:
        # Given an id, the workspace does not make one up and save it.
        settings = Settings(project_id="any", trusted_ref=trusted_ref)
        workspace = TolerantWorkspace(checkout.root, settings, environ, deadline)
        trusted_ref = workspace.trusted_ref
        if workspace.trusted_commit:
            return compile_patterns([CommittedLessons(workspace)], Patterns(), deadline).denials
    except ExpcapError:
        pass
    if known.trusted_ref:
        return ()
    denials = compile_patterns([working_tree], Patterns(), deadline).denials
    if trusted_ref:  # The ref has never been read here. The working tree may refuse, but it may not speak.
        return tuple(denial.replace(reason=_UNCONFIRMED) for denial in denials)
    return denials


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
