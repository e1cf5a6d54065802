"""The MCP tools. Each gives the JSON of the matching command."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from expcap.base.errors import UsageError
from expcap.base.record import Record
from expcap.base.types import Json
from expcap.capture import journal
from expcap.intake.decision import intake
from expcap.model.events import HELP_SIGNALS, RESULT_STATUSES, VERIFICATION_STATUSES
from expcap.project import Project
from expcap.store.store import Store


class Context(Record):
    start: str
    environ: Mapping[str, str]


class Tool(Record):
    description: str
    run: Callable[..., Json]  # Takes the context, then the arguments by name.
    arguments: Mapping[str, Json]
    required: tuple[str, ...] = ()
    read_only: bool = False  # It changes nothing of the user's, so hosts need not ask.

    def describe(self, name: str) -> Json:
        schema = {
            "type": "object",
            "properties": self.arguments,
            "required": self.required,
            "additionalProperties": False,
        }
        hints = {"readOnlyHint": self.read_only, "destructiveHint": False, "openWorldHint": False}
        return {"name": name, "description": self.description, "inputSchema": schema, "annotations": hints}

    def call(self, context: Context, arguments: object) -> Json:
        if not isinstance(arguments, dict):
            raise UsageError("the arguments must be a JSON object")
        given = {name: self._checked(name, value) for name, value in arguments.items() if value is not None}
        if missing := [name for name in self.required if name not in given]:
            raise UsageError(f"{missing[0]} is required; add it")
        return self.run(context, **given)

    def _checked(self, name: str, value: Any) -> object:
        if name not in self.arguments:
            raise UsageError(f"there is no argument {name[:40]!r}; use {', '.join(self.arguments)}")
        is_list = self.arguments[name]["type"] == "array"
        values = value if is_list and isinstance(value, list) else [value]
        if not all(isinstance(item, str) for item in values):
            raise UsageError(f"{name} must be {'a list of texts' if is_list else 'text'}")
        return values if is_list else value


def _text(description: str, choices: tuple[str, ...] = ()) -> Json:
    return {"type": "string", "description": description, **({"enum": choices} if choices else {})}


def _texts(description: str) -> Json:
    return {"type": "array", "items": {"type": "string"}, "description": description}


def _on_project(method: Callable[..., Json]) -> Callable[..., Json]:
    def run(context: Context, **arguments: object) -> Json:
        project = Project(context.start, environ=context.environ)
        return _with_warnings(method(project, **arguments), project.warnings)

    return run


def _on_store(function: Callable[..., Json]) -> Callable[..., Json]:
    def run(context: Context, **arguments: object) -> Json:
        with Store(context.start, context.environ) as store:
            return _with_warnings(function(store=store, **arguments), store.warnings)

    return run


def _with_warnings(result: Json, warnings: list[str]) -> Json:
    return {**result, "warnings": warnings[:3]} if warnings else result


TOOLS = {
    "recall": Tool(
        description="Get this project's lessons for a task or an error. Read rendered_context; an empty one is normal.",
        run=_on_project(Project.auto_start),
        arguments={
            "task": _text("What you are about to do"),
            "errors": _texts("Output of errors that you have met"),
            "files": _texts("Files that the task touches"),
            "constraints": _texts("Limits on the task"),
        },
        required=("task",),
        read_only=True,
    ),
    "feedback": Tool(
        description="Say what came of recalled lessons. Report only an outcome that you saw.",
        run=_on_project(Project.feedback),
        arguments={
            "help_signal": _text("What came of them", HELP_SIGNALS),
            "activation_id": _text("From recall; by default the last"),
            "asset_ids": _texts("The lessons meant; by default all that were delivered"),
            "summary": _text("What happened, in a sentence"),
        },
        required=("help_signal",),
    ),
    "finish": Tool(
        description="Record a finished task. Give a lesson only if it would change a later decision.",
        run=_on_project(Project.auto_finish),
        arguments={
            "task": _text("What was asked"),
            "lesson": _text("One or two specific sentences: when it applies, what to do, what did not work"),
            "errors": _texts("Errors that were met"),
            "commands": _texts("Commands that mattered"),
            "files_changed": _texts("Files that were changed"),
            "verification_status": _text("Whether the checks passed", VERIFICATION_STATUSES),
            "verification_summary": _text("How the result was checked"),
            "result_status": _text("How the task ended", RESULT_STATUSES),
            "result_summary": _text("The cause and the fix, or what did not help"),
        },
        required=("task",),
    ),
    "correction": Tool(
        description="Record a correction or a pitfall, which becomes a constraint on the current task.",
        run=_on_store(journal.capture_correction),
        arguments={
            "type": _text("What sort it is", tuple(journal.TYPES)),
            "expected": _text("What should happen"),
            "actual": _text("What happened"),
            "cause": _text("Why"),
            "prevention": _text("What to do from now on"),
            "evidence": _text("How you know"),
            "task_id": _text("By default the current task"),
        },
        required=("type",),
    ),
    "propose": Tool(
        description="Write the task's keepers, or named candidates, as proposal files for a person to review.",
        run=_on_store(journal.propose_lessons),
        arguments={"task_id": _text("By default the current task"), "candidate_ids": _texts("Candidates to write out")},
    ),
    "intake": Tool(
        description="Decide whether a request needs clarifying, research or permission before you act on it.",
        run=_on_store(intake),
        arguments={"request": _text("The user's request")},
        required=("request",),
        read_only=True,
    ),
}
