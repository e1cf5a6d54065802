"""The hook's entry. Whatever happens, it exits 0 in time, prints a valid reply or nothing, and leaves a note."""

from __future__ import annotations

import _thread
import gc
import json
import os
import sys
import time

from expcap.base.errors import Busy, ExpcapError
from expcap.base.types import Json
from expcap.base.versions import parse_json
from expcap.hosts import load_adapter
from expcap.model.hosts import HOSTS
from expcap.store.workspace import CONTROL, GUIDE, find_root, nearest_project

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

    from expcap.hosts.base import Adapter, HookEvent
    from expcap.store.store import Store

MAX_PAYLOAD = 32_000_000
GIVE_UP_SECONDS = 1.2  # Locks, indexing and back ends stop here.
EXIT_SECONDS = 1.7  # The process ends here, which leaves room for its own start within two seconds.
GUARD_EXIT_SECONDS = 4.5  # Ending a before-tool hook would let the call through, so it gets all that hosts allow.
_MOMENT = 0.02
_CHUNK = 1 << 20
_MOST_NOTES = 5
_GUESTS = {"claude": {"preToolUse": "cursor"}}  # Clients that run a host's hooks, by their own before-tool event.


def main(arguments: list[str]) -> NoReturn:
    run = _Run(arguments)
    try:
        if arguments in (["--upkeep"], ["--take-notes"]):
            from expcap.hosts.hook import upkeep

            gc.enable()
            job = upkeep.run if arguments == ["--upkeep"] else upkeep.take_notes
            job(os.getcwd(), os.environ)
        else:
            _thread.start_new_thread(run.watch, ())
            run.answer()
    except ExpcapError as error:
        run.notes.append(str(error))
    except BaseException as error:
        run.notes.append(f"{type(error).__name__}: {error}")
    run.finish()


class _Run:
    def __init__(self, arguments: list[str]) -> None:
        self.notes: list[str] = []
        self._arguments = [part for argument in arguments for part in argument.split("=", 1)]
        self._started = time.monotonic()
        self._seconds_allowed = EXIT_SECONDS
        self._finishing = _thread.allocate_lock()
        self._root = ""
        self._where = "hook"
        # The client whose before-tool event the payload names, known even if it is too large to parse.
        self._asker = ""
        self._reply: Json | None = None  # The best so far, which is sent even after a fault or a timeout.

    def answer(self) -> None:
        host = self._host()
        adapter = load_adapter(host)
        payload = self._read_input(adapter)
        if len(payload) > MAX_PAYLOAD:
            self._refuse_unread()
            raise ExpcapError(f"the payload is over the limit of {MAX_PAYLOAD:,} bytes, so it was not read")
        self._seconds_allowed = GUARD_EXIT_SECONDS  # Until it is known that this is not a call to guard.
        document = _parse(payload)
        adapter = adapter.speaker(document, os.environ)
        event = adapter.event(document)
        if not event:
            return
        self._root = self._project_root(event.cwd)
        if not self._root:
            return
        self._where = f"{adapter.name} {event.name}"
        event = event.replace(cwd=event.cwd or self._root)
        if event.kind == "before_tool":
            self._guard(adapter, event)
            return
        self._seconds_allowed = EXIT_SECONDS

        from expcap.hosts.hook.respond import respond
        from expcap.store.store import Store

        try:
            store = Store(self._root, os.environ, self._started + GIVE_UP_SECONDS, self.notes)
        except ExpcapError:
            if event.kind == "stop":
                from expcap.store.resources import runnable

                advice = "expcap delivers no lessons until its settings are mended. Run `expcap doctor`."
                self._reply = adapter.tell_person(runnable(advice, os.environ.get("PATH", ""), self._root))
            raise
        if event.kind != "stop" or _is_first_to_stop(store, event):
            self._reply = respond(store, adapter, event, payload)
        if event.kind == "stop" and "--installed-only" in self._arguments:
            from expcap.store import sessions

            sessions.note_outside_hook(store, adapter.name)

    def watch(self) -> None:
        """End the process on time, whatever the main thread is waiting for."""
        time.sleep(EXIT_SECONDS - _MOMENT)
        time.sleep(_MOMENT)  # If the whole process was stalled, the main thread now gets to see what it was asked.
        while time.monotonic() < self._started + self._seconds_allowed:
            time.sleep(_MOMENT)
        self.notes.append(f"gave up after {self._seconds_allowed} seconds; run `expcap doctor` if this keeps happening")
        self.finish()

    def finish(self) -> NoReturn:
        try:
            if not self._finishing.acquire(timeout=0.1):
                os._exit(0)  # The other thread is finishing, and is stuck.
            if self._reply:
                os.write(1, json.dumps(self._reply).encode() + b"\n")
            for message in self.notes[:_MOST_NOTES]:
                from expcap.store import incidents

                incidents.note(os.environ, self._root, self._where, message)
        finally:
            os._exit(0)  # Everything is written by now, and a tidy exit would take a tenth of the run.

    def _read_input(self, adapter: Adapter) -> bytes:
        """Return the payload, cut a little over the limit. A call to guard gets its longer time as soon as it shows."""
        if sys.stdin is None:
            return b""
        askers = {adapter.guarded_event: adapter.name, **_GUESTS.get(adapter.name, {})}
        overlap = max(map(len, askers)) + 2
        payload = bytearray()
        tail = b""
        while chunk := os.read(0, _CHUNK):
            tail = tail[-overlap:] + chunk
            for event_name, client in askers.items():
                if f'"{event_name}"'.encode() in tail:
                    self._asker = client
                    self._seconds_allowed = GUARD_EXIT_SECONDS
            if len(payload) <= MAX_PAYLOAD:
                payload += chunk
        return bytes(payload)

    def _refuse_unread(self) -> None:
        from expcap.hosts.hook.guard import TOO_LARGE

        self._root = self._project_root("")
        if self._root and self._asker:
            adapter = load_adapter(self._asker)
            self._reply = adapter.deny(adapter.guarded_event, TOO_LARGE)

    def _guard(self, adapter: Adapter, event: HookEvent) -> None:
        from expcap.hosts.hook import before_tool

        for reason in before_tool.verdicts(event, self._root, GIVE_UP_SECONDS, self.notes):
            self._reply = adapter.deny(event.name, reason) if reason else None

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

    def _project_root(self, cwd: str) -> str:
        """Return the project that the agent is in or, if it has wandered out, the one that ran this hook."""
        if named := self._value("--workspace"):
            return find_root(os.path.realpath(named)) if os.path.isdir(named) else named
        try:
            here = os.path.realpath(".")
        except OSError:  # The folder was deleted, but its name still leads up to the project.
            here = os.path.realpath(cwd or os.environ["PWD"])
        folder = os.path.realpath(cwd) if os.path.isdir(cwd) else here
        root = find_root(folder)
        if "--installed-only" in self._arguments:
            installed = [each for each in (root, find_root(here)) if os.path.exists(os.path.join(each, GUIDE))]
            return installed[0] if installed else ""
        if os.path.lexists(os.path.join(root, CONTROL)):
            return root
        return nearest_project(here, os.environ, CONTROL) or root


def _is_first_to_stop(store: Store, event: HookEvent) -> bool:
    """Return False while another hook, such as the plugin's, closes this turn. The lock ends with the process."""
    from expcap.store import files, sessions
    from expcap.text.strings import digest

    try:
        files.Lock(store.output_path(sessions.FOLDER, f"{digest(event.conversation)}.stop.lock"), 0).__enter__()
    except Busy:
        return False
    except OSError:
        pass  # The session reports a folder that cannot be written.
    return True


def _parse(payload: bytes) -> Json:
    document = parse_json(payload.decode(json.detect_encoding(payload), "replace"))
    if not isinstance(document, dict):
        raise ExpcapError("the payload is not a JSON object; check what runs this hook")
    return document
