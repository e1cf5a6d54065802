"""`status` for every project that has evidence in the user's home."""

from __future__ import annotations

import os
from collections.abc import Callable

from expcap.base.errors import ExpcapError
from expcap.base.types import TypedDict
from expcap.report.detail.harm import HarmReport
from expcap.report.status import Stage, status
from expcap.store import files
from expcap.store.settings import safe_id
from expcap.store.store import Store
from expcap.store.workspace import Workspace


class ProjectFigures(TypedDict):
    traces: int
    assets: int
    activations: int
    harmed: int
    helped: int
    to_review: int


class ProjectRow(ProjectFigures):
    project_id: str
    name: str
    workspace: str
    project_status: str
    last_active_on: str | None
    stage: Stage
    harm_reports: list[HarmReport]
    problems: list[str]


class ProjectTotals(ProjectFigures):
    projects: int


class UnreachableProject(TypedDict):
    project_id: str
    reason: str


class ProjectsReport(TypedDict):
    projects: list[ProjectRow]
    active: ProjectTotals
    inactive: ProjectTotals
    unreachable: list[UnreachableProject]


def all_projects(store: Store) -> ProjectsReport:
    """Report on each project, with inactive ones totalled apart. Say why one cannot be opened."""
    rows = [_row(store)]
    unreachable: list[UnreachableProject] = []
    for project_id, reason in visit_others(store, lambda other: rows.append(_row(other))).items():
        unreachable.append({"project_id": project_id, "reason": reason})
    projects = sorted(filter(_is_project, rows), key=lambda row: row["last_active_on"] or "", reverse=True)
    return {
        "projects": projects,
        "active": _totals(projects, "active"),
        "inactive": _totals(projects, "inactive"),
        "unreachable": unreachable,
    }


def visit_others(store: Store, visit: Callable[[Store], None]) -> dict[str, str]:
    """Call `visit` on each of the user's other projects. Return why that failed, for those where it did."""
    failures = {}
    project_ids = set(files.names(os.path.join(store.settings.home, "projects")))
    for project_id in sorted(project_ids - {store.workspace.project_id}):
        try:
            if other := _open_project(store, project_id):
                with other:
                    visit(other)
        except (ExpcapError, OSError) as error:
            failures[project_id] = str(error)
    return failures


def _open_project(store: Store, project_id: str) -> Store | None:
    """Open another project in one of its checkouts. Return None if it has none, and no evidence to miss."""
    runtime = os.path.join(store.settings.home, "projects", project_id)
    environ = {**store.environ, "EXPCAP_PROJECT_ID": project_id}
    if store.settings.storage_profile == "local":
        environ["EXPCAP_STORAGE_PROFILE"] = "user-cache"
    settings = store.settings.replace(project_id=project_id)
    roots = _checkout_roots(runtime)
    for root in filter(os.path.isdir, roots):
        workspace = Workspace(root, settings, environ)
        # Another project may have taken the folder since.
        if workspace.root == root and safe_id(workspace.config.project_id) in ("", project_id):
            return Store(root, environ)
    if roots and files.names(os.path.join(runtime, "evidence")):
        raise ExpcapError(f"its checkout has left {roots[-1]}; if it moved, run expcap in the new place")
    return None


def _checkout_roots(runtime: str) -> list[str]:
    """Return the folders in which a project has been used, oldest first."""
    folder = os.path.join(runtime, "checkouts")
    markers = [os.path.join(folder, name) for name in files.names(folder, ".json")]
    markers.sort(key=os.path.getmtime)
    return [str(files.read_document(marker, "checkout record").get("root", "")) for marker in markers]


def _row(store: Store) -> ProjectRow:
    report = status(store)
    activity = report["project_activity"]
    queue = report["candidate_review_queue"]
    return {
        "project_id": activity["project_id"],
        "name": activity["name"],
        "workspace": activity["workspace"],
        "project_status": activity["project_status"],
        "last_active_on": activity["last_active_on"],
        "stage": report["stage"],
        "traces": report["counts"]["traces"],
        "assets": report["counts"]["assets"],
        "activations": report["counts"]["activations"],
        "harmed": report["harm"]["count"],
        "harm_reports": report["harm"]["reports"],
        "helped": report["activation_feedback_summary"]["helped"],
        "to_review": queue["candidate_count"] + queue["lesson_count"],
        "problems": report["problems"],
    }


def _is_project(row: ProjectRow) -> bool:
    # Running a command in a folder does not make it a project.
    figures = (row["traces"], row["assets"], row["activations"], row["helped"], row["to_review"])
    return row["stage"] != "not_installed" or any(figures)


def _totals(projects: list[ProjectRow], project_status: str) -> ProjectTotals:
    rows = [row for row in projects if row["project_status"] == project_status]
    return {
        "projects": len(rows),
        "traces": sum(row["traces"] for row in rows),
        "assets": sum(row["assets"] for row in rows),
        "activations": sum(row["activations"] for row in rows),
        "harmed": sum(row["harmed"] for row in rows),
        "helped": sum(row["helped"] for row in rows),
        "to_review": sum(row["to_review"] for row in rows),
    }
