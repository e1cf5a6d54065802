"""`status` for every project that has evidence in the user's home."""

from __future__ import annotations

import os

from expcap.base.errors import ExpcapError
from expcap.base.types import Json
from expcap.report.status import status
from expcap.store import files
from expcap.store.store import Store
from expcap.store.workspace import Workspace

_TOTALLED = ("traces", "assets", "activations", "helped", "to_review")


def all_projects(store: Store) -> Json:
    """Inactive projects are totalled apart. One that cannot be opened is listed with the reason."""
    own = store.workspace.project_id
    projects, unreachable = [_row(status(store))], []
    for project_id in sorted(set(files.names(os.path.join(store.settings.home, "projects"))) - {own}):
        try:
            projects += _look_at(store, project_id)
        except (ExpcapError, OSError) as error:
            unreachable.append({"project_id": project_id, "reason": str(error)})
    # Running a command in a folder does not make it a project.
    projects = [row for row in projects if row["stage"] != "not_installed" or any(row[key] for key in _TOTALLED)]
    projects.sort(key=lambda row: row["last_active_on"] or "", reverse=True)
    groups = {state: [row for row in projects if row["project_status"] == state] for state in ("active", "inactive")}
    totals = {
        state: {"projects": len(rows), **{key: sum(row[key] for row in rows) for key in _TOTALLED}}
        for state, rows in groups.items()
    }
    return {"projects": projects, **totals, "unreachable": unreachable}


def _look_at(store: Store, project_id: str) -> list[Json]:
    runtime = os.path.join(store.settings.home, "projects", project_id)
    folder = os.path.join(runtime, "checkouts")
    markers = sorted((os.path.join(folder, name) for name in files.names(folder, ".json")), key=os.path.getmtime)
    roots = [str(files.read_document(marker, "checkout record").get("root", "")) for marker in markers]
    environ = {**store.environ, "EXPCAP_PROJECT_ID": project_id}
    if store.settings.storage_profile == "local":
        environ["EXPCAP_STORAGE_PROFILE"] = "user-cache"
    settings = store.settings.replace(project_id=project_id)
    for root in filter(os.path.isdir, roots):
        workspace = Workspace(root, settings, environ)
        if workspace.root == root and workspace.config.project_id in ("", project_id):  # Else another took its place.
            with Store(root, environ) as other:
                return [_row(status(other))]
    if roots and files.names(os.path.join(runtime, "evidence")):
        raise ExpcapError(f"its checkout has left {roots[-1]}; if it moved, run `expcap status` in the new place")
    return []


def _row(report: Json) -> Json:
    activity, queue = report["project_activity"], report["candidate_review_queue"]
    return {
        **{key: activity[key] for key in ("project_id", "name", "workspace", "project_status", "last_active_on")},
        "stage": report["stage"],
        **{key: report["counts"][key] for key in ("traces", "assets", "activations")},
        "helped": report["activation_feedback_summary"]["helped"],
        "to_review": queue["candidate_count"] + queue["lesson_count"],
        "problems": report["problems"],
    }
