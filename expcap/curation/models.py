"""Use the user's agent, or an OpenAI-compatible endpoint, as a text model with no tools."""

from __future__ import annotations

import json
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from http import HTTPStatus
from http.client import HTTPException
from typing import Protocol
from urllib.parse import urlsplit

from expcap.base import http
from expcap.base.errors import ExpcapError, UsageError
from expcap.text.redact import redact
from expcap.text.strings import clip, one_line

_OPENAI = "https://api.openai.com/v1"
_MAX_COMPLAINT = 200
_SLOW = "try again, or raise --timeout"
# No tools, hooks, plugins, project files or saved transcript.
_CLAUDE_OPTIONS = (
    *("-p", "--safe-mode", "--tools", "", "--strict-mcp-config", "--disable-slash-commands"),
    *("--no-session-persistence", "--output-format", "json"),
)


class TextModel(Protocol):
    destination: str  # Where the evidence goes, in words for a person.

    def ask(self, instructions: str, message: str) -> str:
        """Return the model's answer. Raise ExpcapError, with the cure, if none comes."""


class ClaudeCode:
    def __init__(self, environ: Mapping[str, str], model: str, seconds: int) -> None:
        program = shutil.which("claude", path=environ.get("PATH", ""))
        if not program:
            raise ExpcapError("`claude` is not on PATH; install Claude Code, or tell your agent to curate the lessons")
        self.destination = f"Claude Code ({program}), which passes them to its model provider under your login"
        self._command = [program, *_CLAUDE_OPTIONS, *(["--model", model] if model else [])]
        # Without this, `@/any/path` in the evidence would send that file too.
        self._environ = {**environ, "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1"}
        self._seconds = seconds

    def ask(self, instructions: str, message: str) -> str:
        with tempfile.TemporaryDirectory(prefix="expcap-") as empty:
            try:
                done = subprocess.run(
                    [*self._command, "--system-prompt", instructions],
                    input=message,
                    cwd=empty,
                    env=self._environ,
                    capture_output=True,
                    encoding="utf-8",
                    errors="replace",
                    timeout=self._seconds,
                    check=False,
                )
            except subprocess.TimeoutExpired:
                raise ExpcapError(f"Claude Code gave no answer in {self._seconds} seconds; {_SLOW}") from None
        reply = _object(done.stdout)
        result = reply.get("result")
        if done.returncode or reply.get("is_error") or not isinstance(result, str):
            said = _complaint(result if isinstance(result, str) else done.stderr or done.stdout)
            cure = "run `claude update`" if "unknown option" in said else "run `claude` to check that you are logged in"
            raise ExpcapError(f"Claude Code gave no answer ({said or f'exit code {done.returncode}'}); {cure}")
        return result


class OpenAICompatible:
    def __init__(self, environ: Mapping[str, str], model: str, seconds: int) -> None:
        self._url = http.below(environ.get("OPENAI_BASE_URL") or _OPENAI, "chat/completions")
        self._key = environ.get("OPENAI_API_KEY", "").strip()
        self._model = model or environ.get("OPENAI_MODEL", "")
        self._seconds = seconds
        if not self._url:
            raise UsageError("OPENAI_BASE_URL cannot be understood; set it to http(s)://HOST[:PORT]/v1")
        if not (self._key or environ.get("OPENAI_BASE_URL")):
            raise UsageError("set OPENAI_API_KEY, or OPENAI_BASE_URL for a server of your own")
        if not (self._key.isascii() and self._key.isprintable()):
            raise UsageError("OPENAI_API_KEY holds characters that no key has; copy it again")
        if not self._model:
            raise UsageError("name the model, with --model or OPENAI_MODEL")
        self._host = urlsplit(self._url).netloc
        self.destination = f"the model {self._model} at {self._host}"

    def ask(self, instructions: str, message: str) -> str:
        messages = [{"role": "system", "content": instructions}, {"role": "user", "content": message}]
        body = json.dumps({"model": self._model, "messages": messages}).encode()
        try:
            reply = http.post(self._url, self._key, body, self._seconds)
        except (OSError, HTTPException, ValueError) as error:
            reason = getattr(error, "reason", error)
            cure = _SLOW if "timed out" in str(reason) else "start it, or check OPENAI_BASE_URL"
            raise ExpcapError(f"{self._host} gave no answer ({reason}); {cure}") from None
        text = reply.body.decode(errors="replace")
        if reply.status != HTTPStatus.OK:
            is_refused = reply.status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)
            cure = "check OPENAI_API_KEY" if is_refused else "check the model's name and its context size, or try later"
            said = _complaint(text.replace(self._key, "…") if self._key else text)
            raise ExpcapError(f"{self._host} answered HTTP {reply.status} ({said}); {cure}")
        try:
            return str(json.loads(text)["choices"][0]["message"]["content"] or "")
        except (ValueError, LookupError, TypeError, RecursionError):
            raise ExpcapError(f"{self._host} sent no chat completion; check OPENAI_BASE_URL") from None


def _object(text: str) -> dict[str, object]:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    last = document[-1] if isinstance(document, list) and document else document  # `verbose` gives every message.
    return last if isinstance(last, dict) else {}


def _complaint(text: str) -> str:
    return clip(redact(one_line(text)), _MAX_COMPLAINT)
