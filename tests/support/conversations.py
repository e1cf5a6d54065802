"""Made-up conversations, and each host's way of writing one down."""

import json

from expcap.capture.storable import storable
from expcap.mining.discovery import Place
from expcap.mining.notes import discoveries_in, take_notes, traps_in
from expcap.mining.rules.statements import statements
from expcap.model.events import Trace
from expcap.model.step import Step

ROOT = "/srv/shop"
REFUSED = "The user doesn't want to proceed with this tool use. The tool use was rejected."


def user(text):
    return Step(kind="prompt", text=text)


def reply(text):
    return Step(kind="reply", text=text)


def ok(command, output="", **fields):
    return Step(kind="command", text=command, output=output, status="passed", **fields)


def fail(command, output, **fields):
    return Step(kind="command", text=command, output=output, status="failed", **fields)


def edit(path, old="value = 1", new="value = 2"):
    return Step(kind="edit", paths=(path,), diff=f"-{old}\n+{new}", status="passed")


def refuse(command, said=""):
    return Step(kind="rejection", text=said, output=command)


def discoveries(*conversations, well_known=False, system="linux"):
    """Return what mining finds in these conversations, each a list of steps."""
    history = []
    for number, steps in enumerate(conversations):
        name = f"{number:03}"
        trace = Trace(id=name, at=name, task="", steps=tuple(storable(steps, ROOT)), conversation=name, system=system)
        history.append(take_notes([trace], well_known=well_known))
    return discoveries_in(history, traps_in(history))


def claude(steps, session="one", root=ROOT, ids=None):
    """Return Claude Code's records. `ids` starts every id: a fork keeps those of the conversation it came from."""
    records = [{"type": "file-history-snapshot"}]
    for number, step in enumerate(steps):
        name = f"{ids or session}-{number}"

        def add(kind, content, name=name):
            message = {"role": kind, "content": content}
            records.append({"type": kind, "uuid": kind + name, "sessionId": session, "cwd": root, "message": message})

        if step.kind in ("prompt", "reply"):
            add("user" if step.kind == "prompt" else "assistant", step.text)
            continue
        tool, given, result = "Bash", {"command": step.text}, step.output
        if step.kind == "edit":
            old, new = (line[1:] for line in step.diff.split("\n"))
            tool, given = "Edit", {"file_path": f"{root}/{step.paths[0]}", "old_string": old, "new_string": new}
        elif step.kind == "rejection":
            given = {"command": step.output}
            result = f"{REFUSED} To tell you how to proceed, the user said:\n{step.text}" if step.text else REFUSED
        elif step.status == "failed":
            result = f"Exit code 1\n{result}"
        given["dangerouslyDisableSandbox"] = step.escalated
        add("assistant", [{"type": "tool_use", "id": name, "name": tool, "input": given}])
        add(
            "user",
            [{"type": "tool_result", "tool_use_id": name, "content": result, "is_error": step.status != "passed"}],
        )
    return records


def codex(steps, session="one", root=ROOT, *, items=True):
    """Return Codex's records, with the finished `items` that newer versions report."""
    records = [("session_meta", {"id": session, "cwd": root})]
    for number, step in enumerate(steps):
        name, code = f"{session}-{number}", int(step.status == "failed")
        if step.kind in ("prompt", "reply"):
            who = "user" if step.kind == "prompt" else "agent"
            item = {"type": f"{who.title()}Message", "id": name, "content": [{"type": "text", "text": step.text}]}
            event = (
                {"type": "item_completed", "item": item} if items else {"type": f"{who}_message", "message": step.text}
            )
            records.append(("event_msg", event))
            continue
        if step.kind == "edit":
            patch = f"*** Begin Patch\n*** Update File: {step.paths[0]}\n@@\n{step.diff}\n*** End Patch"
            call, output = {"type": "custom_tool_call", "name": "apply_patch", "input": patch}, "Success. Updated"
            item = {
                "type": "FileChange",
                "status": "completed",
                "changes": {step.paths[0]: {"unified_diff": step.diff}},
            }
        else:
            argv, output = ["bash", "-lc", step.text], step.output
            given = json.dumps({"command": argv, "with_escalated_permissions": step.escalated})
            call = {"type": "function_call", "name": "shell", "arguments": given}
            item = {"type": "CommandExecution", "command": argv, "exit_code": code, "aggregated_output": output}
        records.append(("response_item", {**call, "call_id": name}))
        if items:
            records.append(("event_msg", {"type": "item_completed", "item": {**item, "id": name}}))
        result = json.dumps({"output": output, "metadata": {"exit_code": code}})
        records.append(("response_item", {"type": f"{call['type']}_output", "call_id": name, "output": result}))
    return [{"type": kind, "payload": payload} for kind, payload in records]


def gemini(steps, session="one", root=ROOT):
    records = [{"sessionId": session, "projectHash": "0"}]
    for number, step in enumerate(steps):
        name = f"{session}-{number}"
        if step.kind in ("prompt", "reply"):
            records += [{"id": name, "type": "user" if step.kind == "prompt" else "gemini", "content": step.text}] * 2
            continue
        call = {"id": name, "name": "run_shell_command", "args": {"command": step.text}}
        if step.kind == "edit":
            old, new = (line[1:] for line in step.diff.split("\n"))
            call |= {"name": "replace", "args": {"file_path": step.paths[0], "old_string": old, "new_string": new}}
        exit_line = "\nExit Code: 1" if step.status == "failed" else ""
        output = f"Output: {step.output}{exit_line}\nProcess Group PGID: 7"
        done = {**call, "status": "success", "result": [{"functionResponse": {"response": {"output": output}}}]}
        for state in ({**call, "status": "scheduled"}, done, done):
            records.append({"id": f"m{name}", "type": "gemini", "content": "", "toolCalls": [state]})
    return records


def save(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records), encoding="utf-8")
    return path


def heard(*messages, before=None):
    """The statements of one conversation for each message, which by default follows some work."""
    said = []
    for number, message in enumerate(messages):
        steps = [*([user("Go"), edit("cart.py"), reply("Done.")] if before is None else before), user(message)]
        place = Place(conversation=f"c{number}", trace_id=f"t{number}", at=f"{number:06}")
        said += statements(steps, [place] * len(steps))
    return said
