"""What the hosts' adapters share. Any field of a payload may be missing or of another type."""

from __future__ import annotations

import re

from expcap.base.record import Record
from expcap.base.types import Json, Literal
from expcap.model.hosts import Host
from expcap.model.step import MAX_TEXT, Step, StepStatus

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

HookKind = Literal["start", "compacted", "prompt", "before_tool", "after_tool", "stop"]
# Well above what is stored, so that a secret which this cut tears is in the part that storing drops.
MAX_CHARACTERS = 30_000
_MAX_ID = 120
_MAX_AGENT_ID = 80
# Hosts keep adding notices, and write each as an element whose name has a dash or an underscore.
_NOTICES = r"(?s)(?:<(?!pasted)([a-z]+[_-][\w-]+)[ >\n](?:(?!</\1>).)*</\1>\s*)+"


class Hook(Record):
    """One of a host's events, to which expcap listens."""

    kind: HookKind
    matcher: str = ""  # Narrows the event, as to some tools.
    reaches_model: bool = True  # If the client drops context given here, nothing is delivered or counted as such.


class HookEvent(Record):
    kind: HookKind
    name: str  # The host's own name for it.
    conversation: str
    cwd: str = ""
    transcript: str = ""
    agent: str = ""
    step: Step | None = None


class Adapter:
    """How one host runs hooks and describes its tool calls."""

    host: Host
    events: dict[str, Hook]  # By the host's name for each.
    shell_tool: str  # What its hooks call the tool that runs a command.
    settings_name = "settings.json"  # In the host's folder, the project's or the user's.
    local_settings_name = ""  # The project's uncommitted settings, where the host has them.
    own_file = ""  # In the host's folder, if it takes hooks from a file that is all expcap's. See `own_text`.
    allows_comments = False  # In its JSON settings.
    reads_settings_above = True  # Started in a subfolder, it still finds the project's committed settings.
    reads_main_checkout = False  # In a linked worktree, it takes the settings of the main checkout.
    windows_key = ""  # The key, in a hook's entry, of a command for Windows alone.
    folder_variable = ""  # Replaces the user's settings folder.
    home_variable = ""  # Replaces the home folder, in which the settings folder lies.
    enter_project = ""  # Shell that moves a hook into its project.
    timeout = 5  # In the host's own unit.
    deny_rules: tuple[str, ...] = ()
    speaks_at_start = True
    falls_back_to_agents_md = False  # It reads AGENTS.md, but only when none of its own instruction files is there.
    added_to_words: tuple[str, ...] = ()  # The elements that it puts beside a person's words.
    not_a_person: tuple[str, ...] = ()  # How the prompts begin that it, a hook or another agent wrote.

    @property
    def name(self) -> str:
        return self.host.name

    @property
    def guarded_event(self) -> str:
        """The host's name for the event before a tool runs."""
        return {hook.kind: name for name, hook in self.events.items()}["before_tool"]

    def speaker(self, payload: Json, environ: Mapping[str, str]) -> Adapter:
        """Return the adapter of the client that sent the payload, since some run another host's hooks."""
        return self

    def own_text(self, posix: str, powershell: str) -> str:
        """Return the text of `own_file`, given the command that runs expcap's hook in each shell."""
        raise NotImplementedError

    def typed(self, prompt: str) -> str:
        """Return the person's own words in a prompt from a hook or a transcript, or "" if it has none."""
        words = without_tags(prompt, *self.added_to_words)
        if words.startswith(self.not_a_person) or (words.startswith("<") and re.fullmatch(_NOTICES, words)):
            return ""
        return words

    def is_automatic(self, payload: Json) -> bool:
        """Return whether a prompt's payload says, outside its text, that no person sent it."""
        return False

    def tool_call(self, tool: str, given: Json) -> Step | None:
        """Decode a call from a hook or a transcript, or return None for a tool that teaches nothing.

        A command's text and an edit's paths are left whole, since the guard must see all of them.
        """
        raise NotImplementedError

    def result(self, payload: Json, call: Step) -> Step:
        """Return the call with the status and output that an after-tool payload reports."""
        raise NotImplementedError

    def event(self, payload: Json) -> HookEvent | None:
        """Decode a hook's payload, or return None for an event that expcap ignores."""
        name = string(payload.get("hook_event_name"))
        if name not in self.events:
            return None
        kind = self.events[name].kind
        if kind == "start" and payload.get("source") in ("compact", "clear"):
            kind = "compacted"
        agent = string(payload.get("agent_id"))[:_MAX_AGENT_ID].replace(" ", "")
        step = self._step(kind, payload)
        if step:
            step = step.replace(id=string(payload.get("tool_use_id"))[:_MAX_ID], agent=agent)
        return HookEvent(
            kind=kind,
            name=name,
            conversation=string(payload.get("session_id"))[:_MAX_ID] or "unknown",
            cwd=string(payload.get("cwd")).replace("\0", ""),
            transcript=string(payload.get("transcript_path")).replace("\0", ""),
            agent=agent,
            step=step,
        )

    def context(self, event: HookEvent, content: str) -> Json:
        """Return the reply that puts `content` before the model."""
        return {"hookSpecificOutput": {"hookEventName": event.name, "additionalContext": content}}

    def deny(self, event_name: str, reason: str) -> Json:
        """Return the reply that refuses a tool call."""
        # Each host ignores one of these two forms, and none minds the other.
        specific = {"hookEventName": event_name, "permissionDecision": "deny", "permissionDecisionReason": reason}
        return {"decision": "block", "reason": reason, "hookSpecificOutput": specific}

    def tell_person(self, message: str) -> Json:
        """Return the reply that shows `message` to the person, and not to the model."""
        return {"systemMessage": message}

    def _step(self, kind: HookKind, payload: Json) -> Step | None:
        if kind in ("start", "compacted"):
            return None
        if kind == "prompt":
            words = "" if self.is_automatic(payload) else self.typed(string(payload.get("prompt")))
            return Step(kind="prompt", text=words) if words else None
        if kind == "stop":
            said = string(payload.get("last_assistant_message")) or string(payload.get("prompt_response"))
            return Step(kind="reply", text=said)
        call = self.tool_call(string(payload.get("tool_name")), mapping(payload.get("tool_input")))
        if call and kind == "after_tool":
            return with_error_in_sight(self.result(payload, call))
        return call


def string(value: object) -> str:
    return value if isinstance(value, str) else ""


def mapping(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def mappings(value: object) -> list[Json]:
    if not isinstance(value, list):
        return []
    return [item for item in value if isinstance(item, dict)]


def status_of(exit_code: object) -> StepStatus:
    if not isinstance(exit_code, int):
        return "unknown"
    return "failed" if exit_code else "passed"


def with_error_in_sight(step: Step) -> Step:
    """Only the ends of a long output are kept, so bring a failed command's error out of the middle."""
    if step.status != "failed" or len(step.output) <= MAX_TEXT:
        return step
    from expcap.hosts.long_output import with_buried_errors

    return with_buried_errors(step)


def inside(text: str, tag: str) -> str:
    """Return what the first such element holds, or ""."""
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0]


def without_tags(text: str, *tags: str) -> str:
    """Drop the elements that a host adds to a person's words or a tool's output."""
    for tag in tags:
        if f"<{tag}" in text:
            first, *rest = re.split(f"<{tag}[ >]", text)
            text = first + "".join(part.partition(f"</{tag}>")[2] for part in rest)
    return text.strip()


def diff_of(old: str, new: str) -> str:
    """Return the lines that only `old` has, each after a -, and those that only `new` has, each after a +."""
    before = old[:MAX_CHARACTERS].split("\n")
    after = new[:MAX_CHARACTERS].split("\n")
    unchanged = {"", *(set(before) & set(after))}
    removed = [f"-{line}" for line in before if line not in unchanged]
    added = [f"+{line}" for line in after if line not in unchanged]
    return "\n".join(removed + added)
