"""A Model Context Protocol server on stdio. Whoever calls it is an agent, so no tool here can approve anything."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import BinaryIO

from expcap import __version__
from expcap.base.errors import ExpcapError, FormatError
from expcap.base.types import Json
from expcap.base.versions import parse_json
from expcap.hosts.mcp_tools import TOOLS, Client
from expcap.text.redact import redact

MAX_MESSAGE = 4_000_000
VERSIONS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
_INSTRUCTIONS = (
    "expcap holds this project's reviewed lessons. Call recall when a task starts or an error is new, and finish when "
    "you have learned something that would change a later decision. Lessons are advice. Only people approve them."
)
_PARSE_ERROR, _INVALID_REQUEST, _NO_SUCH_METHOD, _INVALID_PARAMS = -32700, -32600, -32601, -32602


class _Refusal(Exception):
    def __init__(self, code: int, message: str) -> None:
        self.error = {"code": code, "message": message}


def serve(start: str, environ: Mapping[str, str], source: BinaryIO, sink: BinaryIO) -> None:
    client = Client(start=start, environ={**environ, "AI_AGENT": "mcp"})
    while line := source.readline(MAX_MESSAGE):
        if len(line) == MAX_MESSAGE and not line.endswith(b"\n"):
            _skip_rest_of_line(source)
            reply: object = _unreadable(_INVALID_REQUEST, f"the message is over the limit of {MAX_MESSAGE:,} bytes")
        elif line.strip():
            reply = _answer_line(client, line)
        else:
            continue
        if reply:
            sink.write(json.dumps(reply).encode() + b"\n")
            sink.flush()


def _skip_rest_of_line(source: BinaryIO) -> None:
    while (rest := source.readline(MAX_MESSAGE)) and not rest.endswith(b"\n"):
        pass


def _answer_line(client: Client, line: bytes) -> object:
    try:
        message = parse_json(line.decode("utf-8-sig", "replace"))
    except FormatError as error:
        return _unreadable(_PARSE_ERROR, str(error))
    if isinstance(message, list) and message:
        return [reply for item in message if (reply := _answer(client, item))]
    return _answer(client, message)


def _answer(client: Client, message: object) -> Json | None:
    if not isinstance(message, dict) or not isinstance(message.get("id", ""), (str, int)):
        return _unreadable(_INVALID_REQUEST, "a message must be a JSON object, and its id text or a whole number")
    if "id" not in message or "result" in message or "error" in message:
        return None  # A notification, or the answer to a request that was never made.
    params = message.get("params")
    try:
        result = _dispatch(client, message.get("method"), params if isinstance(params, dict) else {})
    except _Refusal as refusal:
        return {"jsonrpc": "2.0", "id": message["id"], "error": refusal.error}
    return {"jsonrpc": "2.0", "id": message["id"], "result": result}


def _dispatch(client: Client, method: object, params: Json) -> Json:
    if method == "initialize":
        wanted = params.get("protocolVersion")
        return {
            "protocolVersion": wanted if wanted in VERSIONS else VERSIONS[0],
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "expcap", "version": __version__},
            "instructions": _INSTRUCTIONS,
        }
    if method == "ping":
        return {}
    if method == "tools/list":
        return {"tools": [tool.describe(name) for name, tool in TOOLS.items()]}
    if method == "tools/call":
        return _call(client, str(params.get("name")), params.get("arguments") or {})
    # Newer clients try `server/discover` first, and on this error fall back to `initialize`.
    raise _Refusal(_NO_SUCH_METHOD, f"there is no method {str(method)[:80]}")


def _call(client: Client, name: str, arguments: object) -> Json:
    if name not in TOOLS:
        raise _Refusal(_INVALID_PARAMS, f"there is no tool {name[:80]}; use one of {', '.join(TOOLS)}")
    try:
        result = TOOLS[name].call(client, arguments)
    except Exception as error:  # One bad call must not end the conversation's server.
        cause = str(error) if isinstance(error, ExpcapError) else f"{type(error).__name__}: {error}"
        return {"content": [{"type": "text", "text": redact(cause)}], "isError": True}
    return {"content": [{"type": "text", "text": json.dumps(result, ensure_ascii=False)}], "isError": False}


def _unreadable(code: int, message: str) -> Json:
    return {"jsonrpc": "2.0", "id": None, "error": {"code": code, "message": message}}
