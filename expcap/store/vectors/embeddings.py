"""Text as unit vectors: by hashing its words, or through an OpenAI-compatible endpoint."""

from __future__ import annotations

import hashlib
import math
import os
from array import array
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from expcap.base.errors import ExpcapError
from expcap.store import files
from expcap.store.database import Database
from expcap.store.store import Store
from expcap.store.vectors import state
from expcap.store.vectors.address import OWN_VARIABLE, Address, configured
from expcap.store.vectors.limits import Unavailable
from expcap.text.strings import digest, slug
from expcap.text.words import content_words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from expcap.store.vectors.endpoint import Endpoint

DIMENSIONS = 128
DEFAULT_MODEL = "text-embedding-3-small"
_QUERIES_KEPT = 1000
_MAX_MODEL_NAME = 100
_SCHEMA = (
    "CREATE TABLE vectors (digest TEXT UNIQUE, is_query INTEGER, vector BLOB)",
    "CREATE INDEX queries ON vectors (is_query) WHERE is_query",
)


class Hashed:
    """Vectors that are the same on every machine and need no model. They know shared words, not meaning."""

    provider = "hash"
    profile = f"hash-token-sha256-signhash-{DIMENSIONS}"
    dimensions = DIMENSIONS

    def __init__(self, fallback: str = "") -> None:
        self.fallback = fallback
        self.shortened: set[str] = set()

    def prepare(self) -> None:
        pass

    def retry_refused(self) -> None:
        pass

    def embed(self, texts: Sequence[str], *, queries: bool = False) -> list[list[float]]:
        return [self._vector(text) for text in texts]

    def close(self) -> None:
        pass

    def _vector(self, text: str) -> list[float]:
        vector = [0.0] * DIMENSIONS
        for word, count in Counter(content_words(text)).items():
            code = hashlib.sha256(word.encode("utf-8", "replace")).digest()
            sign = 1 if code[1] & 1 else -1
            vector[code[0] % DIMENSIONS] += math.sqrt(count) * sign
        return unit(vector)


class Modelled:
    """A model's vectors, cached by content so that no text is paid for twice."""

    provider = "openai"
    fallback = ""

    def __init__(self, store: Store, address: Address) -> None:
        self.shortened: set[str] = set()  # The texts of which the endpoint has just taken only the start.
        self._store = store
        self._address = address
        self._model = state.Model(origin=address.origin, name=store.settings.openai_embedding_model or DEFAULT_MODEL)
        self._is_prepared = False
        self._endpoint: Endpoint | None = None
        self._database: Database | None = None
        with suppress(ExpcapError):  # `prepare` reports it.
            last = state.read(store).model
            if last.replace(dimensions=0) == self._model:
                self._model = last

    @property
    def dimensions(self) -> int:
        return self._store.settings.openai_embedding_dim or self._model.dimensions or DIMENSIONS

    @property
    def profile(self) -> str:
        name = slug(self._model.name, _MAX_MODEL_NAME) or digest(self._model.name)
        return f"openai-{name}-{self.dimensions}"

    def prepare(self) -> None:
        """Make sure that text may go to this endpoint, and settle `dimensions` and `profile`."""
        if self._is_prepared:
            return
        self._check_address()
        state.update(self._store, model=self._model)
        if not (self._store.settings.openai_embedding_dim or self._model.dimensions):
            self._model = self._model.replace(dimensions=self._connected().measure())
            self._endpoint = None
            state.update(self._store, model=self._model)
        files.make_private(folder(self._store))
        self._is_prepared = True

    def embed(self, texts: Sequence[str], *, queries: bool = False) -> list[list[float]]:
        """Return each text's vector. That of a lesson which the endpoint refuses is empty."""
        self.prepare()
        names = {text: digest(self._model.name, text, length=32) for text in texts}
        known = dict(self._cache.rows_among("SELECT digest, vector FROM vectors WHERE digest IN ({})", names.values()))
        if missing := [text for text, name in names.items() if name not in known]:
            endpoint = self._connected()
            for batch in endpoint.embed(missing, patient=not queries):
                if queries and not all(vector.values for vector in batch.values()):
                    raise Unavailable(f"{endpoint.name} refused this query", "see its log for why")
                self.shortened.update(text for text, vector in batch.items() if not vector.is_whole)
                known |= self._keep({names[text]: vector.values for text, vector in batch.items()}, queries)
        return [array("f", known[names[text]]).tolist() for text in texts]

    def retry_refused(self) -> None:
        """Forget which texts were refused. That is cached, or every recall would ask for them again."""
        self.prepare()
        self._cache.rows("DELETE FROM vectors WHERE length(vector) = 0")

    def close(self) -> None:
        if self._database:
            self._database.close()

    @property
    def _cache(self) -> Database:
        if not self._database:
            path = os.path.join(folder(self._store), f"{self.profile}-1.sqlite3")
            self._database = Database(path, _SCHEMA, self._store.warn, wait=1)
        return self._database

    def _check_address(self) -> None:
        """Hosts drop variables for hooks, and shells differ, so a missing variable is no reason to turn to OpenAI."""
        address = self._address
        cure = f"set {OWN_VARIABLE}, or openai_base_url in config.json, to the endpoint that you mean"
        if not address.url:
            raise Unavailable(f"{address.variable} points away from OpenAI, so nothing was sent there", cure)
        if address.variable:
            return
        last = state.read(self._store).model.origin
        if last and last != address.origin:
            raise Unavailable(f"this project's vectors were made at {last}, and nothing here names an endpoint", cure)
        if not last and self._store.deadline:
            raise Unavailable("a hook cannot tell which embedding endpoint is meant", "run `expcap sync-milvus`")

    def _connected(self) -> Endpoint:
        from expcap.store.vectors.endpoint import Endpoint  # A hook that finds its vectors cached needs no urllib.

        if not self._endpoint:
            self._endpoint = Endpoint(self._address, self._model.name, self.dimensions, self._store.deadline)
        return self._endpoint

    def _keep(self, vectors: dict[str, list[float]], queries: bool) -> dict[str, bytes]:
        packed = {name: array("f", unit(vector) if vector else []).tobytes() for name, vector in vectors.items()}

        def keep() -> None:
            rows = [(name, queries, vector) for name, vector in packed.items()]
            self._cache.run_many("REPLACE INTO vectors VALUES (?, ?, ?)", rows)
            old = "SELECT rowid FROM vectors WHERE is_query ORDER BY rowid DESC LIMIT -1 OFFSET ?"
            self._cache.rows(f"DELETE FROM vectors WHERE rowid IN ({old})", (_QUERIES_KEPT,))

        self._cache.write(keep)
        return packed


def embedder(store: Store) -> Hashed | Modelled:
    if store.settings.embedding_provider != "openai":
        return Hashed()
    address = configured(store)
    if address.is_openai and not address.key:
        return Hashed("OPENAI_API_KEY is not set, so embeddings fall back to hash")
    return Modelled(store, address)


def folder(store: Store) -> str:
    return os.path.join(store.runtime, "vectors")


def unit(vector: Sequence[float]) -> list[float]:
    """Scale a vector to length 1. A zero vector has no cosine, so it is given a direction."""
    length = math.hypot(*vector)
    return [value / length for value in vector] if length else [1.0, *vector[1:]]
