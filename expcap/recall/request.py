"""Recall that an agent asks for itself, through a command, MCP or the Python API."""

from __future__ import annotations

from expcap.base.errors import UsageError
from expcap.recall.activate import activate
from expcap.recall.query import Query
from expcap.text.strings import listed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from expcap.recall.render import ActivationResult
    from expcap.store.store import Store


def auto_start(
    store: Store, task: str, constraints: Sequence[str] = (), files: Sequence[str] = (), errors: Sequence[str] = ()
) -> ActivationResult:
    if not task.strip():
        raise UsageError("the task is empty; give it some text")
    query = as_query(store, task, constraints, files, errors).replace(with_brief=True)
    return activate(store, query, "task", store.caller.conversation)


def as_query(store: Store, task: str, constraints: Sequence[str], files: Sequence[str], errors: Sequence[str]) -> Query:
    paths = tuple(store.workspace.given(path, store.start) for path in listed(files))
    return Query(task="\n".join((task, *listed(constraints))), files=paths, errors=listed(errors))
