"""A team's store: evidence pooled in a folder, S3 or Postgres, and a library of lessons in S3. See docs/teams.md.

Hooks import this module, so it loads nothing until it is asked about a team.
"""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from expcap.store.store import Store


def is_configured(store: Store) -> bool:
    """Return whether there is anything to sync. An incomplete profile counts, so that its error is seen."""
    settings = store.settings
    if "://" in settings.shared_asset_store_uri:
        return True
    if settings.storage_profile == "local":
        return False
    return (
        settings.storage_profile in ("hybrid", "shared")
        or settings.source_of_truth_backend == "object-storage"
        or settings.state_index_backend == "cloud-sql"
    )


def consent_path(home: str, project_id: str) -> str:
    """Return the file that says a person joined the project. It is never in a checkout, whatever the profile."""
    return os.path.join(home, "projects", project_id, "joined.json")


def may_have_work(store: Store) -> bool:
    """Return whether a sync that nobody asked for could do anything. A library is received without joining."""
    settings = store.settings
    if "://" in settings.shared_asset_store_uri:
        return True
    return is_configured(store) and os.path.exists(consent_path(settings.home, store.workspace.project_id))
