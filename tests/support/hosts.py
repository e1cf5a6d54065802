"""Play a conversation against `expcap hook`, with payloads captured from the real hosts."""

import itertools
import json

from support.harness import ROOT

HOSTS = ("claude", "codex", "gemini")
_ids = itertools.count()


def sample(host, name):
    return json.loads((ROOT / f"tests/data/payloads/{host}/{name}.json").read_text())


class Conversation:
    """Each method gives the text that the hook put before the model."""

    def __init__(self, repo, host="claude", env=None):
        self.repo, self.host, self.env = repo, host, env
        self.id = f"conversation-{next(_ids)}"
        self.transcript = repo.machine.home / f"{self.id}.jsonl"

    def payload(self, name, **fields):
        unique = f"id-{next(_ids)}"
        given = sample(self.host, name)
        given |= {key: unique for key in ("tool_use_id", "prompt_id", "turn_id", "timestamp") if key in given}
        return {
            **given,
            "session_id": self.id,
            "cwd": str(self.repo.path),
            "transcript_path": str(self.transcript),
            **fields,
        }

    def reply(self, payload):
        done = self.repo.run("hook", "--host", self.host, stdin=json.dumps(payload), env=self.env)
        assert done.stderr == ""
        return json.loads(done.stdout) if done.stdout else {}

    def send(self, name, **fields):
        payload = self.payload(name, **fields)
        specific = self.reply(payload).get("hookSpecificOutput", {})
        assert specific.get("hookEventName", payload["hook_event_name"]) == payload["hook_event_name"]
        return specific.get("additionalContext") or specific.get("permissionDecisionReason", "")

    def prompt(self, text):
        return self.send("BeforeAgent" if self.host == "gemini" else "UserPromptSubmit", prompt=text)

    def before(self, command):
        return self.send(
            "BeforeTool-shell" if self.host == "gemini" else "PreToolUse-shell", tool_input={"command": command}
        )

    def start(self, **fields):
        return self.prompt("Hello") if self.host == "gemini" else self.send("SessionStart", **fields)

    def before_write(self, path, text="x"):
        patch = {"command": f"*** Begin Patch\n*** Add File: {path}\n+{text}\n*** End Patch"}
        given = patch if self.host == "codex" else {"file_path": str(path), "content": text}
        return self.send("BeforeTool-write" if self.host == "gemini" else "PreToolUse-write", tool_input=given)

    def run(self, command, output="", code=0, **fields):
        fields["tool_input"] = {"command": command}
        if self.host == "gemini":
            ending = f"\nExit Code: {code}" if code else ""
            content = f"<untrusted_context>\nOutput: {output}{ending}\nProcess Group PGID: 38\n</untrusted_context>"
            return self.send(
                "AfterTool-shell-pass", tool_response={"llmContent": content, "returnDisplay": output}, **fields
            )
        if self.host == "codex":
            call = f"call-{next(_ids)}"
            item = {"type": "CommandExecution", "id": call, "command": ["bash", "-lc", command], "exit_code": code}
            record = {
                "type": "event_msg",
                "payload": {"type": "item_completed", "item": {**item, "aggregated_output": output}},
            }
            with self.transcript.open("a") as file:
                file.write(json.dumps(record) + "\n")
            return self.send("PostToolUse-shell-pass", tool_response=output, tool_use_id=call, **fields)
        if code:
            return self.send("PostToolUseFailure-shell-fail", error=f"Exit code {code}\n{output}", **fields)
        return self.send("PostToolUse-shell-pass", tool_response={"stdout": output, "stderr": ""}, **fields)

    def edit(self, path):
        patch = {"command": f"*** Begin Patch\n*** Update File: {path}\n@@\n-a\n+b\n*** End Patch"}
        given = (
            patch
            if self.host == "codex"
            else {"file_path": str(self.repo.path / path), "old_string": "a", "new_string": "b"}
        )
        return self.send("AfterTool-edit" if self.host == "gemini" else "PostToolUse-edit", tool_input=given)

    def stop(self):
        """The whole reply."""
        return self.reply(self.payload("AfterAgent" if self.host == "gemini" else "Stop"))
