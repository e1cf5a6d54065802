"""The hook's entry. Whatever happens, it exits 0 in time, prints a valid reply or nothing, and leaves a note."""

from __future__ import annotations

import _thread
import gc
import json
import os
import sys
import time

from expcap.base.errors import ExpcapError
from expcap.base.types import Json
from expcap.base.versions import parse_json
from expcap.hosts import load_adapter
from expcap.model.hosts import HOSTS
from expcap.store.git import nearest
from expcap.store.workspace import CONTROL, GUIDE, find_root

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

    from expcap.hosts.base import Adapter, HookEvent

MAX_PAYLOAD = 32_000_000
GIVE_UP_SECONDS = 1.2  # Locks, indexing and back ends stop here.
EXIT_SECONDS = 1.7  # The process ends here, which leaves room for its own start within two seconds.
GUARD_EXIT_SECONDS = 4.5  # Ending a before-tool hook would let the call through, so it gets all that hosts allow.
_MOST_NOTES = 5


def main(arguments: list[str]) -> NoReturn:
    run = _Run(arguments)
    reply = None
    try:
        if "--upkeep" in arguments:
            from expcap.hosts.hook import upkeep

            gc.enable()
            upkeep.run(os.getcwd(), os.environ)
        else:
            _thread.start_new_thread(run.watch, ())
            reply = run.answer()
    except ExpcapError as error:
        run.notes.append(str(error))
    except BaseException as error:
        run.notes.append(f"{type(error).__name__}: {error}")
    run.finish(reply)


class _Run:
    def __init__(self, arguments: list[str]) -> None:
        self.notes: list[str] = []
        self._arguments = [part for argument in arguments for part in argument.split("=", 1)]
        self._started = time.monotonic()
        self._seconds_allowed = EXIT_SECONDS
        self._finishing = _thread.allocate_lock()
        self._root = ""
        self._where = "hook"

    def answer(self) -> Json | None:
        host = self._host()
        payload = _read_input()
        self._seconds_allowed = GUARD_EXIT_SECONDS  # Until it is known that this is not a call to guard.
        adapter = load_adapter(host)
        event = adapter.event(_parse(payload))
        if not event:
            return None
        self._root = self._project_root(event)
        if not self._root:
            return None
        self._where = f"{host} {event.name}"
        event = event.replace(cwd=event.cwd or self._root)
        if event.kind == "before_tool":
            return self._guard(adapter, event)
        self._seconds_allowed = EXIT_SECONDS

        from expcap.hosts.hook.respond import respond
        from expcap.store.store import Store

        store = Store(self._root, os.environ, self._started + GIVE_UP_SECONDS, self.notes)
        return respond(store, adapter, event, payload)

    def watch(self) -> None:
        """End the process on time, whatever the main thread is waiting for."""
        time.sleep(EXIT_SECONDS)
        while time.monotonic() < self._started + self._seconds_allowed:
            time.sleep(0.02)
        self.notes.append(f"gave up after {self._seconds_allowed} seconds; run `expcap doctor` if this keeps happening")
        self.finish(None)

    def finish(self, reply: Json | None) -> NoReturn:
        try:
            if not self._finishing.acquire(timeout=0.1):
                os._exit(0)  # The other thread is finishing, and is stuck.
            if reply:
                os.write(1, json.dumps(reply).encode() + b"\n")
            for message in self.notes[:_MOST_NOTES]:
                from expcap.store import incidents

                incidents.note(os.environ, self._root, self._where, message)
        finally:
            os._exit(0)  # Everything is written by now, and a tidy exit would take a tenth of the run.

    def _guard(self, adapter: Adapter, event: HookEvent) -> Json | None:
        from expcap.hosts.hook import before_tool

        reason = before_tool.refusal(event, self._root, GIVE_UP_SECONDS, self.notes)
        return adapter.deny(event, reason) if reason else None

    def _value(self, option: str) -> str:
        return dict(zip(self._arguments, self._arguments[1:])).get(option, "")

    def _host(self) -> str:
        host = self._value("--host")
        known = ("--host", host, "--workspace", self._value("--workspace"), "--installed-only", "--json")
        if unknown := [argument for argument in self._arguments if argument not in known]:
            raise ExpcapError(f"unknown argument {unknown[0]}; run `expcap install-project` again, or upgrade expcap")
        if host not in HOSTS:
            raise ExpcapError(f"--host must be one of {', '.join(HOSTS)}; run `expcap install-project` again")
        return host

    def _project_root(self, event: HookEvent) -> str:
        """Return the project that the agent is in or, if it has wandered out, the one that ran this hook."""
        if named := self._value("--workspace"):
            return find_root(os.path.realpath(named)) if os.path.isdir(named) else named
        here = os.path.realpath(".")
        folder = os.path.realpath(event.cwd) if os.path.isdir(event.cwd) else here
        root = find_root(folder)
        if "--installed-only" in self._arguments:
            installed = [each for each in (root, find_root(here)) if os.path.exists(os.path.join(each, GUIDE))]
            return installed[0] if installed else ""
        if os.path.lexists(os.path.join(root, CONTROL)):
            return root
        return nearest(here, CONTROL) or root


def _read_input() -> bytes:
    if sys.stdin is None:
        return b""
    payload = bytearray()
    while chunk := os.read(0, 1 << 20):
        payload += chunk
        if len(payload) > MAX_PAYLOAD:
            raise ExpcapError(f"the payload is over the limit of {MAX_PAYLOAD:,} bytes, so it was ignored")
    return bytes(payload)


def _parse(payload: bytes) -> Json:
    document = parse_json(payload.decode(json.detect_encoding(payload), "replace"))
    if not isinstance(document, dict):
        raise ExpcapError("the payload is not a JSON object; check what runs this hook")
    return document
