"""What the hosts have in common."""

from __future__ import annotations

import os

from expcap.base.record import Record
from expcap.base.types import Json
from expcap.model.step import MAX_DIFF, Step

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from expcap.store.store import Store


class HookEvent(Record):
    kind: str  # start, compacted, prompt, before_tool, after_tool or stop.
    name: str  # The host's own name for it.
    conversation: str
    cwd: str = ""
    transcript: str = ""
    agent: str = ""
    step: Step | None = None


class Adapter:
    name: str
    title: str
    settings_file: str  # Relative to the project, or to the home folder for user-level hooks.
    local_settings_file = ""  # The project's uncommitted settings, where the host has them.
    instructions_file: str
    skills_folder: str
    home_variable = ""  # Moves the user's settings folder.
    enter_project = ""  # Shell that moves a hook into its project.
    timeout = 5
    deny_rules: tuple[str, ...] = ()
    speaks_at_start = True
    events: Mapping[str, tuple[str, str]]  # The host's event -> its kind, and the matcher to install.
    tools: Mapping[str, str]  # The host's tool -> the kind of step it makes.

    def event(self, payload: Json) -> HookEvent | None:
        name = text(payload, "hook_event_name")
        if name not in self.events:
            return None
        kind = self.events[name][0]
        if kind == "start" and text(payload, "source") in ("compact", "clear"):
            kind = "compacted"
        agent = text(payload, "agent_id")[:80].replace(" ", "")
        step = self._step(kind, payload)
        return HookEvent(
            kind=kind,
            name=name,
            conversation=text(payload, "session_id")[:120] or "unknown",
            cwd=text(payload, "cwd").replace("\0", ""),
            transcript=text(payload, "transcript_path").replace("\0", ""),
            agent=agent,
            step=step and step.replace(id=text(payload, "tool_use_id")[:120], agent=agent),
        )

    def user_path(self, store: Store, relative: str) -> str:
        """A path such as .codex/skills in the user's own settings."""
        folder, *rest = relative.split("/")
        return os.path.join(
            store.environ.get(self.home_variable) or os.path.join(store.caller.user_home, folder), *rest
        )

    def result(self, payload: Json, step: Step) -> Step:
        """The step of a finished tool call, with its status and output."""
        raise NotImplementedError

    def context(self, event: HookEvent, content: str) -> Json:
        return {"hookSpecificOutput": {"hookEventName": event.name, "additionalContext": content}}

    def deny(self, event: HookEvent, reason: str) -> Json:
        # Each host ignores one of these two forms, and none minds the other.
        specific = {"hookEventName": event.name, "permissionDecision": "deny", "permissionDecisionReason": reason}
        return {"decision": "block", "reason": reason, "hookSpecificOutput": specific}

    def tell_person(self, message: str) -> Json:
        return {"systemMessage": message}

    def _step(self, kind: str, payload: Json) -> Step | None:
        if kind == "prompt":
            return Step(kind="prompt", text=text(payload, "prompt"))
        if kind == "stop":
            return Step(kind="reply", text=text(payload, "last_assistant_message") or text(payload, "prompt_response"))
        step = self._call(payload) if kind.endswith("_tool") else None
        return self.result(payload, step) if step and kind == "after_tool" else step

    def _call(self, payload: Json) -> Step | None:
        kind = self.tools.get(text(payload, "tool_name"))
        given = payload.get("tool_input")
        command = text(given, "command")
        if kind == "command":
            return Step(kind=kind, text=command, paths=tuple(filter(None, [text(given, "dir_path")])))
        if kind == "patch":
            return _patch_step(command)
        path = text(given, "file_path") or text(given, "notebook_path") or text(given, "absolute_path")
        if not (kind and path):
            return None
        sides = (("-", text(given, "old_string")), ("+", text(given, "new_string") or text(given, "content")))
        diff = "\n".join(sign + line for sign, side in sides for line in side[: 10 * MAX_DIFF].splitlines())
        return Step(kind=kind, paths=(path,), diff=diff)


def _patch_step(patch: str) -> Step:
    from expcap.shell.writes import patched

    changed = [line for line in patch.splitlines() if line.startswith(("+", "-"))]
    return Step(kind="edit", paths=patched(patch), diff="\n".join(changed))


def text(source: object, key: str) -> str:
    """A payload's text field, whatever the payload turns out to be."""
    value = source.get(key) if isinstance(source, dict) else None
    return value if isinstance(value, str) else ""
