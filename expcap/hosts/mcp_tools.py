"""The MCP tools. Each returns the JSON of the matching command."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping

from expcap.base.errors import UsageError
from expcap.base.record import Record, element_type
from expcap.base.types import Json
from expcap.capture import finish, journal
from expcap.capture.finish import FinishedTask
from expcap.govern import feedback
from expcap.intake.decision import intake
from expcap.model.events import HELP_SIGNALS
from expcap.model.journal import TYPES
from expcap.recall import request
from expcap.store.store import Store
from expcap.store.workspace import CONTROL, LOCAL_RUNTIME, is_too_wide, nearest_project

_MOST_WARNINGS = 3


class Client(Record):
    """The folder and the environment in which the server was started."""

    start: str
    environ: Mapping[str, str]

    def project(self) -> str:
        """Return the folder to work from. Clients start servers anywhere, so a bare folder counts only if named."""
        start = os.path.realpath(self.start)
        is_named = start != os.path.realpath(".")
        is_in_repository = nearest_project(start, self.environ, ".git", LOCAL_RUNTIME) and not is_too_wide(
            start, self.environ
        )
        if is_named or is_in_repository or nearest_project(start, self.environ, CONTROL):
            return self.start
        raise UsageError(
            f"the server was started in {start}, which is in no project; in the client's MCP settings, "
            "start it in the project's folder, or as `expcap mcp --workspace FOLDER`"
        )


class Tool(Record):
    description: str
    run: Callable[..., Mapping[str, object]]  # Takes `store`, then the arguments, all by name.
    arguments: Mapping[str, Json]  # The JSON Schema of each.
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

    def call(self, client: Client, arguments: object) -> Mapping[str, object]:
        given = self._checked(arguments)
        with Store(client.project(), client.environ) as store:
            result = self.run(store=store, **given)
        return {**result, "warnings": store.warnings[:_MOST_WARNINGS]} if store.warnings else result

    def _checked(self, arguments: object) -> dict[str, object]:
        if not isinstance(arguments, dict):
            raise UsageError("the arguments must be a JSON object")
        given = {name: self._typed(name, value) for name, value in arguments.items() if value is not None}
        for name in self.required:
            if name not in given:
                raise UsageError(f"{name} is required; add it")
        return given

    def _typed(self, name: str, value: object) -> object:
        if name not in self.arguments:
            raise UsageError(f"there is no argument {name[:40]!r}; use {', '.join(self.arguments)}")
        if self.arguments[name]["type"] == "string":
            if not isinstance(value, str):
                raise UsageError(f"{name} must be text")
            return value
        values = value if isinstance(value, list) else [value]
        if not all(isinstance(item, str) for item in values):
            raise UsageError(f"{name} must be a list of texts")
        return values


def _finished_task_argument(field: str) -> Json:
    meaning = finish.MEANINGS[field]
    if element_type(FinishedTask.FIELDS[field]):
        return _texts(f"Each is {meaning}")
    return _text(meaning.capitalize(), finish.CHOICES.get(field, ()))


def _text(description: str, choices: tuple[str, ...] = ()) -> Json:
    schema = {"type": "string", "description": description}
    return {**schema, "enum": choices} if choices else schema


def _texts(description: str) -> Json:
    return {"type": "array", "items": {"type": "string"}, "description": description}


TOOLS = {
    "recall": Tool(
        description="Get this project's lessons for a task or an error. Read rendered_context; an empty one is normal.",
        run=request.auto_start,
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
        run=feedback.answer,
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
        run=lambda store, **given: finish.auto_finish(store, FinishedTask.given(given)),
        arguments={field: _finished_task_argument(field) for field in FinishedTask.FIELDS},
        required=("task",),
    ),
    "correction": Tool(
        description="Record a correction or a pitfall, which becomes a constraint on the current task.",
        run=journal.capture_correction,
        arguments={
            "type": _text("What sort it is", TYPES),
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
        run=journal.propose_lessons,
        arguments={"task_id": _text("By default the current task"), "candidate_ids": _texts("Candidates to write out")},
    ),
    "intake": Tool(
        description="Decide whether a request needs clarifying, research or permission before you act on it.",
        run=intake,
        arguments={"request": _text("The user's request")},
        required=("request",),
        read_only=True,
    ),
}
