"""A team's store: evidence pooled in a folder, S3 or Postgres, and a library of lessons in S3. See docs/teams.md.

Hooks import this module, so it loads nothing until it is asked about a team.
"""

from __future__ import annotations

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
