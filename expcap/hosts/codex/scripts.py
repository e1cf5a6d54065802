"""The steps of Codex's `exec` scripts, for transcripts that do not report each of their calls as an item."""

from __future__ import annotations

import re

from expcap.hosts.base import mappings, status_of, string
from expcap.hosts.codex import ADAPTER, PATCH_TOOL, POLL_TOOL
from expcap.hosts.codex.javascript import GAP, tool_calls
from expcap.hosts.codex.printed import Printed, merged, results
from expcap.hosts.reader import is_unread, rejection, remember, trim, trim_call
from expcap.model.step import Step, StepKind

_HEADER = re.compile(r"Script (?:running with cell ID (\w+)|\w+)(?:\nWall time.*\nOutput:\n?)?")
_ERROR = "Script error:\n"
_BEFORE_ANY_COMMAND = ("SyntaxError", "apply_patch")  # How an error starts that kept the commands from running.
_MOST_PARTS = 1000


class Script:
    """One script, from its call to its last output. `blank` has its id, agent and folder."""

    def __init__(self, source: str, blank: Step) -> None:
        self.cell = ""  # What a `wait` call names, while the script is running.
        self.unread: list[StepKind] = []
        self._source = source
        self._blank = blank
        self._calls: list[Step | str] = []  # Commands, and the ids of the processes that are polled.
        self._own: list[Step] = []  # The commands and edits, in the order written.
        self._parts: list[str] = []
        self._error = ""
        self._is_complete = False
        self._line = blank.line
        calls, self._prints_in_order = tool_calls(source)
        for tool, given in calls:
            call = ADAPTER.tool_call(tool, given)
            if tool == POLL_TOOL:
                self._calls.append(string(given.get("session_id")))
            elif is_unread(tool, call) or (call and call.text.startswith(GAP)):
                self.unread.append("edit" if tool == PATCH_TOOL else "command")
                self._prints_in_order = False
            elif call:
                self._add(call)

    def receive(self, output: object, line: int) -> None:
        """Take the output of the script's call, or of a call that waited for it."""
        first, *rest = [string(part.get("text")) for part in mappings(output)] or [string(output)]
        header = _HEADER.match(first)
        self.cell = (header[1] or "") if header else ""
        self._is_complete = first.startswith("Script completed")
        self._line = line
        if first.startswith("aborted by user"):
            self._error = "rejected by user"
        elif after_header := first[header.end() if header else 0 :]:
            rest.insert(0, after_header)
        if rest and rest[-1].startswith(_ERROR):
            self._error = rest.pop().removeprefix(_ERROR)
        has_patch = any(call.kind == "edit" for call in self._own)
        printed = [part for part in rest if not (has_patch and part == "{}")]  # What a patch returns.
        self._parts = (self._parts + printed)[-_MOST_PARTS:]

    def steps(self, running: dict[str, Step], reported: set[StepKind]) -> list[Step]:
        """Return the steps of the kinds that no item has `reported`, and keep in `running` those that go on."""
        edits = [call for call in self._own if call.kind == "edit" and self._is_complete and "edit" not in reported]
        steps = [edit.replace(status="passed", line=self._line) for edit in edits]
        if "command" not in reported:
            steps += self._commands(running)
        places = {call.id: place for place, call in enumerate(self._own)}
        return sorted(steps, key=lambda step: places.get(step.id, -1))

    def _add(self, call: Step) -> None:
        number = len(self._own) + 1
        step_id = f"{self._blank.id}#{number}" if self._blank.id else ""
        call = trim_call(call, id=step_id, agent=self._blank.agent, cwd=self._folder(call))
        self._own.append(call)
        if call.kind == "command":
            self._calls.append(call)

    def _folder(self, call: Step) -> str:
        return call.cwd if call.cwd and GAP not in call.cwd else self._blank.cwd

    def _commands(self, running: dict[str, Step]) -> list[Step]:
        commands = [call for call in self._calls if isinstance(call, Step)]
        if "rejected by user" in self._error:
            return [rejection(_as_one(commands), "", self._line)] if commands else []
        if not self._parts and self._error.startswith(_BEFORE_ANY_COMMAND):
            return []
        steps = []
        for call, result in self._paired(commands):
            command = call if isinstance(call, Step) else running.pop(call, None)
            if not command:
                continue
            output = "\n".join(filter(None, (command.output.rstrip("\n"), result.output)))
            command = command.replace(output=trim(output), status=status_of(result.exit_code), line=self._line)
            if process := self._process(call, result):
                remember(running, process, command)
            else:
                steps.append(command)
        return steps

    def _paired(self, commands: list[Step]) -> list[tuple[Step | str, Printed]]:
        """Give each call its own result, or if they cannot be told apart, give them all to one."""
        found = results(self._parts, self._source)
        if len(self._calls) == 1 and not self.unread:
            return [(self._calls[0], merged([*found, Printed(output=self._error)]))]
        for own in ([result for result in found if result.is_object], found):
            if self._prints_in_order and len(own) == len(self._calls):
                return list(zip(self._calls, own))
        failure = next((result.exit_code for result in found if result.exit_code), None)
        return [(_as_one(commands), merged(found).replace(exit_code=failure))] if commands else []

    def _process(self, call: Step | str, result: Printed) -> str:
        """Return the id of the process, if it may still be running."""
        if result.session_id:
            return str(result.session_id)
        would_have_said = self._is_complete and (result.is_object or ".session_id" in self._source)
        return "" if isinstance(call, Step) or would_have_said or result.exit_code is not None else call


def _as_one(commands: list[Step]) -> Step:
    text = trim("\n".join(command.text for command in commands))
    return commands[0].replace(text=text, escalated=any(command.escalated for command in commands))
