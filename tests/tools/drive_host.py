#!/usr/bin/env python3
"""Run a real coding-agent client, headless and offline, against a scripted model.

    drive_host.py {claude|codex|gemini|copilot|opencode} --bin PATH --repo DIR \\
        --script steps.json --requests-out FILE

The client runs in new network and PID namespaces (loopback only; nothing it
starts outlives the run) with an environment built from scratch, a throw-away
HOME and a made-up API key. The file system is NOT isolated: scripted commands
really run, so use a scratch repository. Needs Linux, `unshare` and `ip`.

The script is a JSON list. A "prompt" step starts a turn (later ones resume the
same session in a new client process); every other step is one model reply:

    [{"prompt": "Fix the test"},
     {"shell": "python3 -m unittest"},
     {"edit": "shop.py", "old": "a whole line", "new": "its replacement"},
     {"write": "NOTES.md", "content": "text\\n"},
     {"tool": "mcp__demo__ping", "input": {}},
     {"text": "Done."}]

"tool" takes the host's own tool name; its input is an object (or a string for
Codex's free-form tools). When a turn has no steps left (a Stop hook asked for
more, say) the mock answers with a fixed text. Subagent and compaction requests
that offer tools use up steps too, in the order they arrive. A step with
"side": true also answers a request that offers none.

Given a GPT model name, Copilot and OpenCode offer only apply_patch for writing:
use a "tool" step. OpenCode wraps a prompt that has spaces in double quotes.

FILE gets one JSON line per request received: {"turn", "path", "step", "body"}.
"step" is the reply given, or null for side requests and unscripted ones.
Stdout gets a JSON summary with each turn's exit code, output and unused steps.
Exit status: 0 if every turn exited 0 and used all its steps, 1 if not, 2 for
bad usage or a failed set-up.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import uuid
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, TextIO

Json = dict[str, Any]

API_KEY = "made-up-key-for-the-mock"
SYSTEM_PATH = "/usr/bin:/bin:/usr/sbin:/sbin"
FILLER: Json = {"text": "(mock: nothing scripted)"}
INSIDE_FLAG = "--inside-namespace"
STEP_FIELDS: dict[str, dict[str, type | tuple[type, ...]]] = {
    "prompt": {},
    "shell": {},
    "text": {},
    "write": {"content": str},
    "edit": {"old": str, "new": str},
    "tool": {"input": (dict, str)},
}


class SetupError(Exception):
    """The arguments, the script or the machine do not allow a run."""


@dataclass
class Turn:
    prompt: str
    steps: deque[Json] = field(default_factory=deque)


def load_script(path: Path) -> list[Turn]:
    """Read and validate a script, grouping its steps into turns."""
    try:
        steps = json.loads(path.read_text(encoding="utf-8"))
    except (OSError, ValueError) as error:
        raise SetupError(f"cannot read {path}: {error}") from error
    if not isinstance(steps, list) or not steps:
        raise SetupError("the script must be a non-empty JSON list")
    turns: list[Turn] = []
    for number, step in enumerate(steps, 1):
        kinds = [kind for kind in STEP_FIELDS if isinstance(step, dict) and kind in step]
        if len(kinds) != 1:
            raise SetupError(f"step {number}: needs exactly one of {', '.join(STEP_FIELDS)}")
        for name, expected in {kinds[0]: str, **STEP_FIELDS[kinds[0]]}.items():
            if not isinstance(step.get(name), expected):
                raise SetupError(f"step {number}: {name!r} is missing or of the wrong type")
        if "prompt" in step:
            turns.append(Turn(step["prompt"]))
        elif turns:
            turns[-1].steps.append(step)
        else:
            raise SetupError("the script must start with a prompt step")
    return turns


def new_id(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex[:24]}"


def seed_file(path: Path, text: str) -> None:
    """Create a settings file, unless a prepared --home already has one."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")


@dataclass
class Host(ABC):
    """How to start one client, and how to speak its model API."""

    repo: Path
    home: Path
    trusted: bool

    @abstractmethod
    def prepare(self, url: str) -> dict[str, str]:
        """Write user-level settings and return the client's own variables."""

    @abstractmethod
    def arguments(self, prompt: str, resume: bool, extra: Sequence[str]) -> list[str]:
        """Return the command line for one turn, without the program."""

    @abstractmethod
    def is_model_call(self, path: str) -> bool:
        """Tell whether this URL path asks for a streamed model reply."""

    def is_agent_call(self, body: Json) -> bool:
        """Tell the agent loop from side requests (titles, summaries)."""
        return bool(body.get("tools"))

    @abstractmethod
    def events(self, step: Json, body: Json) -> Iterator[Json]:
        """Yield the server-sent events that play one step."""


class Claude(Host):
    """Claude Code, over the Anthropic Messages API."""

    def prepare(self, url: str) -> dict[str, str]:
        projects = {str(self.repo): {"hasTrustDialogAccepted": True}} if self.trusted else {}
        seed_file(self.home / ".claude.json", json.dumps({"projects": projects}))
        return {
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": API_KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
            "DISABLE_TELEMETRY": "1",
        }

    def arguments(self, prompt: str, resume: bool, extra: Sequence[str]) -> list[str]:
        allow = ["--permission-mode", "acceptEdits", "--allowedTools", "Bash"]
        return ["-p", *allow, *(["--continue"] if resume else []), *extra, "--", prompt]

    def is_model_call(self, path: str) -> bool:
        return path.endswith("/v1/messages")

    def tool_call(self, step: Json) -> tuple[str, Json]:
        if "shell" in step:
            return "Bash", {"command": step["shell"]}
        if "write" in step:
            path = str(self.repo / step["write"])
            return "Write", {"file_path": path, "content": step["content"]}
        if "edit" in step:
            path = str(self.repo / step["edit"])
            return "Edit", {"file_path": path, "old_string": step["old"], "new_string": step["new"]}
        return step["tool"], step["input"]

    def events(self, step: Json, body: Json) -> Iterator[Json]:
        block: Json
        if "text" in step:
            block = {"type": "text", "text": ""}
            delta = {"type": "text_delta", "text": step["text"]}
        else:
            name, arguments = self.tool_call(step)
            block = {"type": "tool_use", "id": new_id("toolu"), "name": name, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
        usage = {"input_tokens": 10, "output_tokens": 5}
        message = {"id": new_id("msg"), "type": "message", "role": "assistant", "content": []}
        stop = {"stop_reason": "end_turn" if "text" in step else "tool_use"}
        yield {
            "type": "message_start",
            "message": {**message, "model": body["model"], "usage": usage},
        }
        yield {"type": "content_block_start", "index": 0, "content_block": block}
        yield {"type": "content_block_delta", "index": 0, "delta": delta}
        yield {"type": "content_block_stop", "index": 0}
        yield {"type": "message_delta", "delta": stop, "usage": usage}
        yield {"type": "message_stop"}


class Codex(Host):
    """Codex CLI, over the OpenAI Responses API."""

    url = ""

    def prepare(self, url: str) -> dict[str, str]:
        self.url = url
        config = "check_for_update_on_startup = false\n[analytics]\nenabled = false\n"
        # Keep a HOME under /tmp read-only for the agent, as a real home would be.
        config += "[sandbox_workspace_write]\nexclude_slash_tmp = true\n"
        if self.trusted:
            config += f'[projects.{json.dumps(str(self.repo))}]\ntrust_level = "trusted"\n'
        seed_file(self.home / ".codex" / "config.toml", config)
        return {"MOCK_API_KEY": API_KEY}

    def arguments(self, prompt: str, resume: bool, extra: Sequence[str]) -> list[str]:
        provider = f'{{name="mock",base_url="{self.url}/v1",env_key="MOCK_API_KEY"}}'
        return [
            "exec",
            *("-c", 'model_provider="mock"', "-c", f"model_providers.mock={provider}"),
            *("--sandbox", "workspace-write"),
            *(["--dangerously-bypass-hook-trust"] if self.trusted else []),
            *extra,
            *(["resume", "--last"] if resume else []),
            *("--", prompt),
        ]

    def is_model_call(self, path: str) -> bool:
        return path.endswith("/responses")

    @staticmethod
    def tool_names(body: Json) -> set[str]:
        """Collect tool names, which come at the top or inside input items."""
        pending = [body, *body.get("input", [])]
        names: set[str] = set()
        while pending:
            tools = pending.pop().get("tools") or []
            names.update(tool.get("name", "") for tool in tools)
            pending.extend(tools)
        return names

    def is_agent_call(self, body: Json) -> bool:
        return bool(self.tool_names(body))

    @staticmethod
    def tool_call(step: Json) -> tuple[str, Json | str]:
        if "shell" in step:
            return "exec_command", {"cmd": step["shell"]}
        if "tool" in step:
            return step["tool"], step["input"]
        if "write" in step:
            lines = [f"*** Add File: {step['write']}"]
            lines += ["+" + line for line in step["content"].splitlines()]
        else:
            lines = [f"*** Update File: {step['edit']}", "@@"]
            lines += ["-" + line for line in step["old"].splitlines()]
            lines += ["+" + line for line in step["new"].splitlines()]
        return "apply_patch", "\n".join(["*** Begin Patch", *lines, "*** End Patch"])

    def output_item(self, step: Json, body: Json) -> Json:
        if "text" in step:
            content = [{"type": "output_text", "text": step["text"]}]
            return {"type": "message", "id": new_id("msg"), "role": "assistant", "content": content}
        name, arguments = self.tool_call(step)
        offered = self.tool_names(body)
        if name not in offered and "exec" in offered:
            # "Code mode": the model reaches its tools only from JavaScript.
            name, arguments = "exec", f"text(await tools.{name}({json.dumps(arguments)}));"
        call = {"call_id": new_id("call"), "name": name}
        if isinstance(arguments, str):
            return {"type": "custom_tool_call", **call, "input": arguments}
        return {"type": "function_call", **call, "arguments": json.dumps(arguments)}

    def events(self, step: Json, body: Json) -> Iterator[Json]:
        response = {"id": new_id("resp")}
        usage = {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}
        yield {"type": "response.created", "response": response}
        yield {"type": "response.output_item.done", "item": self.output_item(step, body)}
        yield {"type": "response.completed", "response": {**response, "usage": usage}}


class Gemini(Host):
    """Gemini CLI, over streamGenerateContent."""

    def prepare(self, url: str) -> dict[str, str]:
        settings = {
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "model": {"name": "gemini-2.5-pro"},  # A fixed model skips the routing request.
        }
        folder = self.home / ".gemini"
        seed_file(folder / "settings.json", json.dumps(settings))
        if self.trusted:
            seed_file(folder / "trustedFolders.json", json.dumps({str(self.repo): "TRUST_FOLDER"}))
        return {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": API_KEY}

    def arguments(self, prompt: str, resume: bool, extra: Sequence[str]) -> list[str]:
        session = ["--resume", "latest"] if resume else []
        return ["--approval-mode", "yolo", *session, *extra, f"--prompt={prompt}"]

    def is_model_call(self, path: str) -> bool:
        return path.endswith(":streamGenerateContent")

    def tool_call(self, step: Json) -> tuple[str, Json]:
        if "shell" in step:
            return "run_shell_command", {"command": step["shell"]}
        if "write" in step:
            return "write_file", {"file_path": step["write"], "content": step["content"]}
        if "edit" in step:
            change = {"old_string": step["old"], "new_string": step["new"]}
            return "replace", {"file_path": step["edit"], "instruction": "Edit it.", **change}
        return step["tool"], step["input"]

    def events(self, step: Json, body: Json) -> Iterator[Json]:
        if "text" in step:
            part = {"text": step["text"]}
        else:
            name, arguments = self.tool_call(step)
            part = {"functionCall": {"name": name, "args": arguments}}
        yield {
            "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
            "usageMetadata": {"promptTokenCount": 10, "candidatesTokenCount": 5},
        }


class ChatHost(Host):
    """A client that speaks the OpenAI Chat Completions API."""

    def is_model_call(self, path: str) -> bool:
        return path.endswith("/chat/completions")

    @abstractmethod
    def tool_call(self, step: Json) -> tuple[str, Json]:
        """Return the tool's name and arguments for one step."""

    def events(self, step: Json, body: Json) -> Iterator[Json]:
        delta: Json = {"role": "assistant"}
        if "text" in step:
            delta["content"] = step["text"]
        else:
            name, arguments = self.tool_call(step)
            function = {"name": name, "arguments": json.dumps(arguments)}
            call = {"index": 0, "id": new_id("call"), "type": "function", "function": function}
            delta["tool_calls"] = [call]
        chunk = {"id": new_id("chat"), "object": "chat.completion.chunk", "model": body["model"]}
        reason = "stop" if "text" in step else "tool_calls"
        stop = {"index": 0, "delta": {}, "finish_reason": reason}
        usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
        yield {**chunk, "choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
        yield {**chunk, "choices": [stop], "usage": usage}


class Copilot(ChatHost):
    """GitHub Copilot CLI, in its offline mode with a provider of our own."""

    def prepare(self, url: str) -> dict[str, str]:
        config = {"trustedFolders": [str(self.repo)] if self.trusted else []}
        seed_file(self.home / ".copilot" / "config.json", json.dumps(config))
        return {
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_PROVIDER_BASE_URL": f"{url}/v1",
            "COPILOT_PROVIDER_API_KEY": API_KEY,
            "COPILOT_MODEL": "mock-model",
        }

    def arguments(self, prompt: str, resume: bool, extra: Sequence[str]) -> list[str]:
        session = ["--continue"] if resume else []
        return ["--allow-all-tools", *session, *extra, f"--prompt={prompt}"]

    def tool_call(self, step: Json) -> tuple[str, Json]:
        if "shell" in step:
            return "bash", {"command": step["shell"], "description": "Run it."}
        if "write" in step:
            return "create", {"path": str(self.repo / step["write"]), "file_text": step["content"]}
        if "edit" in step:
            path = str(self.repo / step["edit"])
            return "edit", {"path": path, "old_str": step["old"], "new_str": step["new"]}
        return step["tool"], step["input"]


class OpenCode(ChatHost):
    """OpenCode, through its bundled OpenAI-compatible provider. It has no trust step."""

    def prepare(self, url: str) -> dict[str, str]:
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{url}/v1", "apiKey": API_KEY},
            "models": {"mock-model": {}},
        }
        config = {
            "provider": {"mock": provider},
            "enabled_providers": ["mock"],  # By default it would use its maker's hosted models.
            "model": "mock/mock-model",
            "share": "disabled",
        }
        return {
            "OPENCODE_CONFIG_CONTENT": json.dumps(config),
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
            "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
            "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "npm_config_offline": "true",  # It installs its plugin library at start-up.
        }

    def arguments(self, prompt: str, resume: bool, extra: Sequence[str]) -> list[str]:
        return ["run", *(["--continue"] if resume else []), *extra, "--", prompt]

    def tool_call(self, step: Json) -> tuple[str, Json]:
        if "shell" in step:
            return "bash", {"command": step["shell"], "description": "Run it."}
        if "write" in step:
            return "write", {"filePath": str(self.repo / step["write"]), "content": step["content"]}
        if "edit" in step:
            path = str(self.repo / step["edit"])
            return "edit", {"filePath": path, "oldString": step["old"], "newString": step["new"]}
        return step["tool"], step["input"]


HOSTS: dict[str, type[Host]] = {
    "claude": Claude,
    "codex": Codex,
    "gemini": Gemini,
    "copilot": Copilot,
    "opencode": OpenCode,
}


class MockModel(ThreadingHTTPServer):
    """Plays the current turn's steps and records every request."""

    def __init__(self, host: Host, log: TextIO) -> None:
        super().__init__(("127.0.0.1", 0), MockHandler)
        self.host = host
        self.log = log
        self.lock = threading.Lock()
        self.turn = 0
        self.steps: deque[Json] = deque()

    def answer(self, path: str, body: Json) -> list[Json] | None:
        """Record a request; return its events, or None if it is no model call."""
        is_model_call = self.host.is_model_call(path)
        with self.lock:
            scripted = is_model_call and self.steps and (self.host.is_agent_call(body) or self.steps[0].get("side"))
            step = self.steps.popleft() if scripted else None
            record = {"turn": self.turn, "path": path, "step": step, "body": body}
            print(json.dumps(record), file=self.log, flush=True)
        return list(self.host.events(step or FILLER, body)) if is_model_call else None


class MockHandler(BaseHTTPRequestHandler):
    server: MockModel

    def do_POST(self) -> None:
        try:
            body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))))
        except ValueError:
            self.send_error(400, "the mock takes uncompressed JSON only")
            return
        events = self.server.answer(self.path.partition("?")[0], body)
        if events is None:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def do_GET(self) -> None:
        self.send_error(404)

    def log_message(self, format: str, *args: Any) -> None:
        """Keep stderr quiet."""


def run_client(command: list[str], cwd: Path, env: dict[str, str], timeout: float) -> Json:
    """Run one turn. Output goes to files: a stray child could hold a pipe open."""
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        client = subprocess.Popen(
            command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, stdout=out, stderr=err,
            start_new_session=True,
        )  # fmt: skip
        result: Json = {"timed_out": False}
        try:
            client.wait(timeout)
        except subprocess.TimeoutExpired:
            os.killpg(client.pid, signal.SIGKILL)
            result["timed_out"] = True
        result["exit_code"] = client.wait()
        for name, stream in (("stdout", out), ("stderr", err)):
            stream.seek(0)
            result[name] = stream.read().decode(errors="replace")
    return result


def run_inside(args: argparse.Namespace, turns: list[Turn]) -> int:
    """Start the mock and play every turn. Runs inside the namespaces."""
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        raise SetupError("refusing to run: this network namespace has more than loopback")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    results = []
    with contextlib.ExitStack() as stack:
        home = args.home or Path(stack.enter_context(tempfile.TemporaryDirectory())).resolve()
        # Codex will not install its helper programs if its home is under TMPDIR.
        (home / "tmp").mkdir(parents=True, exist_ok=True)
        host = HOSTS[args.host](args.repo, home, trusted=not args.untrusted)
        log = stack.enter_context(args.requests_out.open("w", encoding="utf-8"))
        mock = stack.enter_context(MockModel(host, log))
        threading.Thread(target=mock.serve_forever, daemon=True).start()
        stack.callback(mock.shutdown)
        env = {
            "PATH": os.environ["PATH"],
            "HOME": str(home),
            "TMPDIR": str(home / "tmp"),
            "SHELL": "/bin/bash",
            "LANG": "C.UTF-8",
            **host.prepare(f"http://127.0.0.1:{mock.server_port}"),
            **dict(args.env),
        }
        for number, turn in enumerate(turns, 1):
            mock.turn, mock.steps = number, turn.steps
            command = [str(args.bin), *host.arguments(turn.prompt, number > 1, args.client_arg)]
            result = run_client(command, args.repo, env, args.timeout)
            results.append({"turn": number, **result, "unused_steps": list(turn.steps)})
    print(json.dumps({"host": args.host, "turns": results}, indent=2))
    return int(any(result["exit_code"] or result["unused_steps"] for result in results))


def enter_namespaces(args: argparse.Namespace, argv: Sequence[str]) -> int:
    """Run this script again, in new namespaces and without the caller's environment."""
    folders = [str(folder) for folder in args.path]
    if node := shutil.which("node"):  # The codex and gemini launchers are Node scripts.
        folders.append(str(Path(node).parent))
    env = {"PATH": ":".join(dict.fromkeys([*folders, *SYSTEM_PATH.split(":")]))}
    for program in ("unshare", "ip"):
        if not shutil.which(program, path=env["PATH"]):
            raise SetupError(f"{program} is not installed")
    unshare = ["unshare", "--net", "--pid", "--kill-child", "--mount-proc"]
    if os.geteuid() != 0:
        unshare.append("--map-root-user")
    if subprocess.run([*unshare, "true"], env=env, check=False).returncode:
        raise SetupError("this machine does not allow new namespaces")
    command = [*unshare, sys.executable, "-I", __file__, INSIDE_FLAG, *argv]
    return subprocess.run(command, env=env, check=False).returncode


def absolute(text: str) -> Path:
    return Path(text).resolve()


def variable(text: str) -> tuple[str, str]:
    name, separator, value = text.partition("=")
    if not name or not separator:
        raise argparse.ArgumentTypeError("expected NAME=VALUE")
    return name, value


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("host", choices=HOSTS)
    add("--bin", required=True, type=absolute, help="the client's executable")
    add("--repo", required=True, type=absolute, help="scratch git repository to work in")
    add("--script", required=True, type=absolute, help="JSON list of steps")
    add("--requests-out", required=True, type=absolute, help="JSONL file to write")
    add("--home", type=absolute, help="scratch HOME to use and keep; transcripts land there")
    add("--path", action="append", default=[], type=absolute, help="put this folder on PATH")
    add("--env", action="append", default=[], type=variable, help="NAME=VALUE for the client")
    add("--client-arg", action="append", default=[], help="extra argument: --client-arg=--flag")
    add("--untrusted", action="store_true", help="do not pre-trust the project or its hooks")
    add("--timeout", type=float, default=120, help="seconds per turn (default 120)")
    add(INSIDE_FLAG, action="store_true", help=argparse.SUPPRESS)
    return parser


def main(argv: Sequence[str]) -> int:
    args = build_parser().parse_args(argv)
    try:
        turns = load_script(args.script)
        if not (args.bin.is_file() and os.access(args.bin, os.X_OK)):
            raise SetupError(f"not an executable file: {args.bin}")
        if not args.repo.is_dir():
            raise SetupError(f"not a directory: {args.repo}")
        if args.home == Path.home().resolve():
            raise SetupError("--home must be a scratch folder, not your own home")
        if args.inside_namespace:
            return run_inside(args, turns)
        return enter_namespaces(args, argv)
    except (SetupError, OSError, subprocess.CalledProcessError) as error:
        print(f"drive_host: {error}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
