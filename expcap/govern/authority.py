"""The first layer: commands that create or change authority refuse to run in an agent's shell."""

from __future__ import annotations

from expcap.base.errors import NeedsPerson

TYPE_CHECKING = False
if TYPE_CHECKING:
    from expcap.store.store import Store


def require_person(store: Store, action: str) -> None:
    if store.caller.agent:
        raise NeedsPerson(
            f"only a person may {action}, and this is an agent's shell ({store.caller.agent} is set); "
            "ask a person to run it in their own terminal"
        )


def person(store: Store) -> str:
    """The name that git would put on a commit."""
    repository = store.workspace.repository
    name = store.environ.get("GIT_AUTHOR_NAME") or (repository and repository.user_name())
    return name or store.environ.get("USER") or store.environ.get("USERNAME") or "unknown"
