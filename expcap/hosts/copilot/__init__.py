"""GitHub Copilot CLI."""

from __future__ import annotations

import json
import os
import re
import time

from expcap.base.errors import FormatError
from expcap.base.types import Json
from expcap.base.versions import parse_json
from expcap.hosts.base import Adapter, Hook, HookEvent, diff_of, mapping, status_of, string
from expcap.model.hosts import HOSTS
from expcap.model.step import Step
from expcap.store import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# Hooks get Claude Code's names for the tools, and transcripts have Copilot's own.
_SHELL_TOOLS = ("Bash", "bash", "powershell")
_EDIT_TOOLS = ("Write", "Edit", "create", "edit", "apply_patch", "str_replace_editor")
_READ_TOOLS = ("Read", "view")
_ENDING = r"<(?:\w+ with )?shellId: (\S+) (?:completed with exit code (-?\d{1,12})|[^<>]*)>\s*\Z"
_ENDING_CHARACTERS = 1000
_STOP_HOOK = b'"hookType":"agentStop"'
_TAIL_BYTES = 200_000
_FLUSH_SECONDS = 0.3  # It writes its transcript a moment late.
_POLL_SECONDS = 0.02


class Copilot(Adapter):
    host = HOSTS["copilot"]
    events = {
        # Context given at the start is lost on a resume, so the brief goes with the first prompt.
        "SessionStart": Hook(kind="start", reaches_model=False),
        "UserPromptSubmit": Hook(kind="prompt"),
        "PreToolUse": Hook(kind="before_tool", matcher="|".join((*_SHELL_TOOLS, *_EDIT_TOOLS))),
        "PostToolUse": Hook(kind="after_tool", matcher="|".join((*_SHELL_TOOLS, *_EDIT_TOOLS, *_READ_TOOLS))),
        "PreCompact": Hook(kind="compacted", reaches_model=False),
        "Stop": Hook(kind="stop"),
    }
    shell_tool = "Bash"
    own_file = "hooks/expcap.json"
    folder_variable = "COPILOT_HOME"
    added_to_words = ("system_notification", "system_reminder")

    def own_text(self, posix: str, powershell: str) -> str:
        hooks = {}
        for name, hook in self.events.items():
            # Any other exit code would refuse the call, even that of a damaged launcher.
            entry = {"type": "command", "bash": f"{posix}; exit 0", "powershell": powershell}
            matcher = {"matcher": hook.matcher} if hook.matcher else {}
            hooks[name] = [{**entry, **matcher, "timeoutSec": self.timeout}]
        return json.dumps({"version": 1, "hooks": hooks}, indent=2) + "\n"

    def event(self, payload: Json) -> HookEvent | None:
        conversation = string(payload.get("parent_agent_id")) or payload.get("session_id")
        given = arguments(payload.get("tool_input"))
        event = super().event({**payload, "session_id": conversation, "tool_input": given})
        if event and event.kind == "prompt" and event.agent:  # Its task was written by the main agent.
            return event.replace(kind="start", step=None)
        if event and event.step and event.kind == "stop":
            return None if event.agent else event.replace(step=event.step.replace(text=_last_reply(event.transcript)))
        return event

    def tool_call(self, tool: str, given: Json) -> Step | None:
        if tool in _SHELL_TOOLS:
            return Step(kind="command", text=string(given.get("command")))
        path = string(given.get("path"))
        if path and (tool in _READ_TOOLS or (tool in _EDIT_TOOLS and given.get("command") == "view")):
            return Step(kind="read", paths=(path,))
        if tool not in _EDIT_TOOLS:
            return None
        if path:
            diff = diff_of(string(given.get("old_str")), string(given.get("new_str") or given.get("file_text")))
            return Step(kind="edit", paths=(path,), diff=diff)
        from expcap.hosts import codex

        return codex.ADAPTER.tool_call(codex.PATCH_TOOL, {"input": given.get("input") or given.get("patch")})

    def result(self, payload: Json, call: Step) -> Step:
        result = mapping(payload.get("tool_result"))
        if result.get("result_type", "success") != "success":  # The tool itself failed, so nothing ran or changed.
            return call.replace(status="unknown" if call.kind == "command" else "failed")
        return with_result(call, string(result.get("text_result_for_llm")))

    def context(self, event: HookEvent, content: str) -> Json:
        return {"additionalContext": content}

    def deny(self, event_name: str, reason: str) -> Json:
        return {"permissionDecision": "deny", "permissionDecisionReason": reason}

    def is_automatic(self, payload: Json) -> bool:
        """What another stop hook tells the agent arrives as a prompt. Only the transcript shows the difference."""
        folder = os.environ.get(self.folder_variable) or os.path.expanduser(f"~/{self.host.home_folder}")
        conversation = os.path.basename(string(payload.get("session_id")))
        tail = _tail(os.path.join(folder, "session-state", conversation, "events.jsonl"), _stop_hooks_have_ended)
        since_last_prompt = tail[max(0, tail.rfind(b'{"type":"user.message"')) :]
        feedback = stop_feedback(_last(since_last_prompt, "hook.end", _STOP_HOOK))
        return bool(feedback) and feedback in string(payload.get("prompt"))


def arguments(given: object) -> Json:
    """Return a call's arguments. A patch comes as a bare string."""
    return {"input": given} if isinstance(given, str) else mapping(given)


def stop_feedback(hook_end: Json) -> str:
    """Return the words with which a stop hook sent the agent back to work, or ""."""
    output = mapping(hook_end.get("output"))
    is_block = hook_end.get("hookType") == "agentStop" and output.get("decision") == "block"
    return string(output.get("reason")).strip() if is_block else ""


def ending(report: str) -> re.Match[str] | None:
    """Find the line that ends a shell's report. Its groups are the shell's id and, once there is one, the exit code."""
    return re.compile(_ENDING).search(report, max(0, len(report) - _ENDING_CHARACTERS))


def with_result(call: Step, report: str) -> Step:
    """Return a call that ran with its status and output, from the `report` that the model got."""
    if call.kind != "command":
        return call.replace(status="passed")
    end = ending(report)
    output = report[: end.start()] if end else report
    if output.startswith("Output too large to read at once"):
        output = output.partition(" chars):\n")[2]
    return call.replace(status=status_of(int(end[2]) if end and end[2] else None), output=output.strip())


def _last_reply(transcript: str) -> str:
    """The transcript has the reply once it shows that this stop hook is running."""
    tail = _tail(transcript, lambda tail: not _stop_hooks_have_ended(tail))
    return string(_last(tail, "assistant.message").get("content"))


def _stop_hooks_have_ended(tail: bytes) -> bool:
    started, ended = (_last(tail, kind, _STOP_HOOK).get("hookInvocationId") for kind in ("hook.start", "hook.end"))
    return started in (None, ended)


def _tail(transcript: str, is_complete: Callable[[bytes], bool]) -> bytes:
    """Return the end of the transcript as soon as it is complete, or nothing if that takes more than a moment."""
    deadline = time.monotonic() + _FLUSH_SECONDS
    while time.monotonic() < deadline:
        try:
            tail = files.read_tail(transcript, _TAIL_BYTES)
        except (FormatError, OSError, ValueError):
            break
        if is_complete(tail):
            return tail
        time.sleep(_POLL_SECONDS)
    return b""


def _last(tail: bytes, kind: str, mark: bytes = b"") -> Json:
    """Return the data of the last record of this kind that holds `mark`."""
    for line in reversed(tail.split(b"\n")):
        if line.startswith(f'{{"type":"{kind}"'.encode()) and mark in line:
            try:
                return mapping(mapping(parse_json(line)).get("data"))
            except FormatError:
                break
    return {}


ADAPTER = Copilot()
