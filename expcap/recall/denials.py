"""Commands that an approved lesson refuses."""

from __future__ import annotations

from expcap.recall import matching
from expcap.store.lessons.catalog import Catalog

TYPE_CHECKING = False
if TYPE_CHECKING:
    from expcap.store.lessons.index import Entry
    from expcap.store.store import Store

_MAX_REASON = 1000


def denial(store: Store, line: str) -> str:
    """The reason to give the agent, or nothing."""
    catalog = store.lessons
    entries = _denying(catalog, line)
    if catalog.catch_edits(entries):
        entries = _denying(catalog, line)
    if not entries:
        return ""
    from expcap.govern.scope import unmet_condition
    from expcap.govern.standing import in_force
    from expcap.recall.render import fit
    from expcap.text import frame

    # Only a person's ruling lifts a denial. An agent could delete a cited file or report harm.
    for entry in entries:
        lesson = entry.lesson
        if (
            entry.source != "personal"
            and in_force(catalog.index, entry)
            and not unmet_condition(lesson, store.workspace)
        ):
            reason = fit(frame.quote(lesson.compact_hint), _MAX_REASON)
            return frame.wrap(f"An approved lesson of this project refuses this command [{lesson.id}]:\n- {reason}")
    return ""


def _denying(catalog: Catalog, line: str) -> list[Entry]:
    return list(catalog.entries(key for key, _ in matching.commands(catalog.index, "deny", [line])).values())
