"""When a project's id changes, does the evidence that was kept under the old one come along?"""

from __future__ import annotations

import os
from collections.abc import Mapping

from expcap.base.errors import ExpcapError
from expcap.store.git import Repository
from expcap.store.identity import Registration, registrations
from expcap.store.settings import safe_id
from expcap.store.workspace import CONFIG, Checkout, Workspace, parse_config


def is_heir(workspace: Workspace, former: str, runtime: str, environ: Mapping[str, str]) -> bool:
    """Return whether the runtime root `former` may be moved into `runtime`.

    Only if this checkout has used it, neither serves an unrelated repository, and no other checkout still goes by the
    old id. A worktree that does gives way to the main checkout.
    """
    repository = workspace.repository
    old, new = registrations(former), registrations(runtime)
    if not repository or workspace.checkout_id not in old:
        return False
    try:
        if not all(_is_related(repository, item, environ) for item in (*old.values(), *new.values())):
            return False
        holders = [item.root for item in old.values() if _named_id(item.root, environ) == os.path.basename(former)]
    except ExpcapError:
        return False
    is_main = workspace.root == workspace.main_root
    return all(is_main and _is_checkout_of(repository, root, environ) for root in holders)


def _is_related(repository: Repository, other: Registration, environ: Mapping[str, str]) -> bool:
    if _is_checkout_of(repository, other.root, environ):
        return True
    return any(repository.commits(other.root_commits)) if other.root_commits else not os.path.isdir(other.root)


def _is_checkout_of(repository: Repository, root: str, environ: Mapping[str, str]) -> bool:
    other = Repository.find(root, environ) if os.path.isdir(root) else None
    return bool(other and os.path.samefile(other.common, repository.common))


def _named_id(root: str, environ: Mapping[str, str]) -> str:
    return safe_id(parse_config(Checkout(root, environ).read(CONFIG), []).project_id) if os.path.isdir(root) else ""
