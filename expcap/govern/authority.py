"""Who is acting. Commands that create or change authority refuse to run in an agent's shell."""

from __future__ import annotations

from expcap.base.errors import NeedsPerson
from expcap.store.store import Store


def require_person(store: Store, action: str) -> None:
    if store.caller.agent:
        raise NeedsPerson(
            f"only a person may {action}, and this is an agent's shell ({store.caller.agent} is set); "
            "ask a person to run it in their own terminal"
        )


def person(store: Store) -> str:
    """Return the name that git would put on a commit."""
    name = store.environ.get("GIT_AUTHOR_NAME")
    if not name and store.workspace.repository:
        name = store.workspace.repository.user_name()
    return name or store.environ.get("USER") or store.environ.get("USERNAME") or "unknown"
