"""One project's vectors in Milvus Lite or on a server, reached through a worker process."""

from __future__ import annotations

import json
import os
import re
import sys
from contextlib import ExitStack, suppress

from expcap.base.errors import Busy
from expcap.base.record import Record
from expcap.base.types import Json, Literal, TypedDict
from expcap.store import files, resources
from expcap.store.vectors.embeddings import folder
from expcap.store.vectors.limits import Unavailable, time_left, within
from expcap.text.strings import digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from subprocess import Popen
    from typing import Any

    from expcap.store.store import Store

MilvusBackend = Literal["milvus-lite", "milvus"]
LITE: MilvusBackend = "milvus-lite"
HOSTED: MilvusBackend = "milvus"
_MODULES_NEEDED = {LITE: ("pymilvus", "milvus_lite"), HOSTED: ("pymilvus",)}
_NOT_PASSED_ON = ("MILVUS_", "OPENAI_", "EXPCAP_OPENAI_")
_MAX_NAME = 255
_MOST_NUMBERS_SENT = 400_000  # In one write. They stay under gRPC's default 4 MB, which proxies often keep.
_CONNECT_SECONDS = 3
_SEARCH_SECONDS = 4
_SLOW_SECONDS = 60  # For importing pymilvus, opening Lite's files, and writing.
_TURN_SECONDS = 10  # How long to queue behind another expcap process.


class MissingPrivilege(Unavailable):
    """The server's user lacks a privilege."""


class VectorRow(TypedDict):
    id: str
    asset_id: str
    vector: list[float]


class Location(Record):
    backend: MilvusBackend
    uri: str  # For Lite, a folder.
    collection: str

    @classmethod
    def of(cls, store: Store, profile: str) -> Location:
        """Return where a profile's vectors go. Each has its own collection, so that two kinds never meet."""
        settings = store.settings
        uri = settings.retrieval_index_uri
        collection = _collection_name(f"{settings.milvus_collection or 'expcap'}_{profile}")
        is_url = "://" in uri
        if settings.retrieval_backend == HOSTED or (is_url and settings.retrieval_backend != LITE):
            return cls(backend=HOSTED, uri=uri, collection=collection)
        if uri and not is_url:
            return cls(backend=LITE, uri=os.path.expanduser(uri), collection=collection)
        return cls(backend=LITE, uri=os.path.join(folder(store), f"{profile}.db"), collection=collection)

    @property
    def shown(self) -> str:
        """The URI without credentials."""
        return re.sub(r"(?<=://).*@|[?#].*", "", self.uri) if self.backend == HOSTED else self.uri

    def check(self) -> None:
        """Raise what can be seen to be wrong without contacting anything."""
        if self.backend == HOSTED and not self.uri.startswith(("http://", "https://", "tcp://")):
            raise Unavailable("EXPCAP_RETRIEVAL_INDEX_URI names no Milvus server", "set it to http(s)://HOST:PORT")
        if self.backend == LITE and not (os.path.isabs(self.uri) and self.uri.endswith(".db")):
            cure = "unset it, or give a full path that ends in .db"
            raise Unavailable("EXPCAP_RETRIEVAL_INDEX_URI names no Milvus Lite folder", cure)
        for module in _MODULES_NEEDED[self.backend]:
            if not resources.is_installed(module):
                cure = "run `pip install '.[milvus]'` in expcap's checkout, or set EXPCAP_RETRIEVAL_BACKEND=sqlite"
                raise Unavailable(f"the milvus extra is not installed (no {module})", cure)


class Milvus:
    """Every method raises Unavailable rather than outlast its time, or the store's deadline."""

    _location: Location

    def __init__(self, store: Store) -> None:
        self._store = store
        self._locks = ExitStack()
        self._worker: Popen[bytes] | None = None

    def open(self, location: Location, dimensions: int) -> None:
        """Connect, and create the collection if it is missing."""
        self._location = location
        if location.backend == LITE:
            self._take_turn()
            token = database = ""
            seconds = _SLOW_SECONDS
        else:
            token = self._store.settings.retrieval_index_token
            database = self._store.settings.milvus_db_name
            seconds = _CONNECT_SECONDS
        self._start()
        # The extra second lets pymilvus time out first, and say why.
        exists = self._ask(seconds + 1, "connect", location.uri, token, database, location.collection, seconds)
        if not exists:
            self._ask(_SLOW_SECONDS, "create", dimensions)

    def ids(self, owner: str) -> set[str]:
        return set(self._ask(_SLOW_SECONDS, "ids", owner))

    def add(self, owner: str, rows: list[VectorRow]) -> None:
        if not rows:
            return
        at_once = max(1, _MOST_NUMBERS_SENT // len(rows[0]["vector"]))
        for start in range(0, len(rows), at_once):
            self._ask(_SLOW_SECONDS, "add", owner, rows[start : start + at_once])

    def remove(self, ids: list[str]) -> None:
        self._ask(_SLOW_SECONDS, "remove", ids)

    def settle(self) -> None:
        """Flush Lite, which searches new rows slowly until then. A server decides for itself."""
        if self._location.backend == LITE:
            self._ask(_SLOW_SECONDS, "flush")

    def search(self, owner: str, vector: list[float], limit: int) -> list[tuple[str, float]]:
        """Return row ids and cosines, nearest first."""
        return [(row, cosine) for row, cosine in self._ask(_SEARCH_SECONDS, "search", owner, vector, limit)]

    def close(self) -> None:
        if worker := self._worker:
            from subprocess import TimeoutExpired

            self._worker = None
            try:
                worker.communicate(timeout=time_left(_SEARCH_SECONDS, self._store.deadline))
            except (TimeoutExpired, OSError):
                worker.kill()  # Lite loses no acknowledged row to this.
                worker.wait()
        self._locks.close()

    def _take_turn(self) -> None:
        """Wait for Lite, which serves one process at a time. Ours queue on a lock; anyone else's is reported."""
        path = self._location.uri
        if not files.make_private(path):
            raise Unavailable(f"{path} is not a folder that can be written", "check it, or move it away")
        queue = f"{path}.queue"
        lock = os.path.join(path, "LOCK")
        try:
            self._locks.enter_context(files.Lock(queue, 0 if self._store.deadline else _TURN_SECONDS))
            with files.Lock(lock, 0 if self._store.deadline else 1):
                return
        except Busy:
            holder = _holder(lock) or _holder(queue) or "another process"
            cure = "wait for that process or stop it; the lock goes when it ends, so never delete the LOCK file"
            raise Unavailable(f"Milvus Lite is locked by {holder} ({lock})", cure) from None

    def _start(self) -> None:
        import subprocess  # A hook whose vectors are paused starts no worker.

        environ = {name: value for name, value in self._store.environ.items() if not name.startswith(_NOT_PASSED_ON)}
        direct = environ.get("no_grpc_proxy") or environ.get("no_proxy")  # Lite is reached over the loopback.
        environ["no_grpc_proxy"] = ",".join(filter(None, ("127.0.0.1", "localhost", direct)))
        self._worker = subprocess.Popen(
            [sys.executable, "-I", os.path.join(resources.PACKAGE, "store", "vectors", "worker.py")],
            cwd=resources.PACKAGE,
            env=environ,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        # `python -m` puts the working folder on the path, and a cloned repository must not supply modules.
        untrusted = (os.getcwd(), self._store.workspace.root)
        self._ask(_SLOW_SECONDS, "start", [path for path in sys.path if os.path.realpath(path) not in untrusted])

    def _ask(self, seconds: float, action: str, *arguments: object) -> Any:
        """Have the worker call its method named `action`, and return the result."""
        worker = self._worker
        assert worker

        def exchange() -> Json:
            assert worker.stdin and worker.stdout
            worker.stdin.write(json.dumps([action, arguments]).encode() + b"\n")
            worker.stdin.flush()
            return dict(json.loads(worker.stdout.readline()))

        try:
            reply = within(time_left(seconds, self._store.deadline), exchange)
        except (OSError, ValueError) as error:
            worker.kill()
            worker.wait()
            with suppress(OSError):
                worker.communicate()
            self._worker = None
            what = "did not answer in time" if isinstance(error, TimeoutError) else "stopped"
            raise self._failure(what) from None
        if "error" in reply:
            if privilege := re.search(r"Privilege(\w+): permission den", reply["error"]):
                raise self._denial(privilege[1])
            raise self._failure(f"failed to {action} ({self._without_secrets(reply['error'])})")
        return reply["result"]

    def _without_secrets(self, text: str) -> str:
        text = text.replace(self._location.uri, self._location.shown)
        token = self._store.settings.retrieval_index_token
        return text.replace(token, "…") if token else text

    def _denial(self, privilege: str) -> MissingPrivilege:
        location = self._location
        cure = "have an administrator grant it"
        if privilege in ("CreateCollection", "CreateIndex", "Load"):
            cure += ", or run `expcap sync-milvus` once with the same settings"
        return MissingPrivilege(
            f"Milvus at {location.shown} denies this user {privilege} on {location.collection}", cure
        )

    def _failure(self, what: str) -> Unavailable:
        if self._store.deadline:
            cure = "hooks have about a second, which may be less than pymilvus takes to load; run `expcap doctor`"
        elif self._location.backend == LITE:
            cure = "if it keeps happening, delete that folder and run `expcap sync-milvus`"
        else:
            cure = "check that it is running, and the EXPCAP_RETRIEVAL_INDEX_* and EXPCAP_MILVUS_* settings"
        return Unavailable(f"Milvus at {self._location.shown} {what}", cure)


def _collection_name(wanted: str) -> str:
    """Follow Milvus's rules: letters, digits and underscores, no digit first, and a limit on length."""
    name = re.sub(r"\W|^(?=\d)", "_", wanted, flags=re.ASCII)
    if len(name) <= _MAX_NAME:
        return name
    ending = f"_{digest(name)}"
    return name[: _MAX_NAME - len(ending)] + ending


def _holder(lock: str) -> str:
    """Name the process that holds a lock file, if the system says."""
    with suppress(OSError), open("/proc/locks") as locks:
        if found := re.search(rf"(?m)^\d+: FLOCK +\w+ +\w+ +(\d+) \w+:\w+:{os.stat(lock).st_ino} ", locks.read()):
            with open(f"/proc/{found[1]}/comm") as name:
                return f"process {found[1]}, {name.read().strip()}"
    return ""
