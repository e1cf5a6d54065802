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
from expcap.hosts.base import Adapter, HookEvent
from expcap.model.hosts import HOSTS
from expcap.store.git import nearest
from expcap.store.workspace import CONTROL, GUIDE, find_root

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

MAX_PAYLOAD = 32_000_000
GIVE_UP_SECONDS = 1.2  # Locks, indexing and back ends stop here.
EXIT_SECONDS = 1.7  # The process ends here, which leaves room for its own start within two seconds.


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
        self._finishing = _thread.allocate_lock()
        self._root = ""
        self._where = "hook"

    def answer(self) -> Json | None:
        adapter = self._adapter()
        data = _read_input()
        payload = parse_json(data.decode(errors="replace").removeprefix("\ufeff"))
        if not isinstance(payload, dict):
            raise ExpcapError("the payload is not a JSON object; check what runs this hook")
        event = adapter.event(payload)
        start = self._start(event) if event else ""
        if not (event and start):
            return None
        self._root, self._where = find_root(start), f"{adapter.name} {event.name}"
        event = event.replace(cwd=event.cwd or start)
        if event.kind == "before_tool":
            from expcap.hosts.hook import guard

            reason = guard.objection(event, self._root) or guard.denial(event, start, self._deadline, self.notes)
            return adapter.deny(event, reason) if reason else None
        from expcap.hosts.hook.respond import respond
        from expcap.store.store import Store

        return respond(Store(start, os.environ, self._deadline, self.notes), adapter, event, data)

    def watch(self) -> None:
        time.sleep(EXIT_SECONDS)
        self.notes.append(f"gave up after {EXIT_SECONDS} seconds; run `expcap doctor` if this keeps happening")
        self.finish(None)

    def finish(self, reply: Json | None) -> NoReturn:
        try:
            if not self._finishing.acquire(timeout=0.1):
                os._exit(0)  # The other thread is finishing, and is stuck.
            if reply:
                os.write(1, json.dumps(reply).encode() + b"\n")
            for message in self.notes[:5]:
                from expcap.store import incidents

                incidents.note(os.environ, self._root, self._where, message)
        finally:
            os._exit(0)  # Everything is written by now, and a tidy exit would take a tenth of the run.

    @property
    def _deadline(self) -> float:
        return self._started + GIVE_UP_SECONDS

    def _value(self, option: str) -> str:
        return next((value for name, value in zip(self._arguments, self._arguments[1:]) if name == option), "")

    def _adapter(self) -> Adapter:
        known = {
            "--host",
            "--workspace",
            "--installed-only",
            "--json",
            self._value("--host"),
            self._value("--workspace"),
        }
        if unknown := [argument for argument in self._arguments if argument not in known]:
            raise ExpcapError(f"unknown argument {unknown[0]}; run `expcap install-project` again, or upgrade expcap")
        if self._value("--host") not in HOSTS:
            raise ExpcapError(f"--host must be one of {', '.join(HOSTS)}; run `expcap install-project` again")
        return load_adapter(self._value("--host"))

    def _start(self, event: HookEvent) -> str:
        """The project that the agent is in, or if it has wandered out, the one that ran this hook."""
        folders = [os.path.realpath(folder) for folder in (event.cwd, ".") if os.path.isdir(folder)]
        if "--installed-only" in self._arguments:
            folders = [folder for folder in folders if os.path.exists(os.path.join(find_root(folder), GUIDE))]
        # By its control folder first, so that a repository nested in the project is still the project.
        projects = [root for folder in folders if (root := nearest(folder, CONTROL))]
        return self._value("--workspace") or next(iter(projects + folders), "")


def _read_input() -> bytes:
    if sys.stdin is None:
        return b""
    data = bytearray()
    while chunk := os.read(0, 1 << 20):
        data += chunk
        if len(data) > MAX_PAYLOAD:
            raise ExpcapError(f"the payload is over the limit of {MAX_PAYLOAD:,} bytes, so it was ignored")
    return bytes(data)
