"""Text as unit vectors: by hashing its words, or through an OpenAI-compatible endpoint."""

from __future__ import annotations

import hashlib
import math
import os
from array import array
from collections import Counter
from collections.abc import Sequence

from expcap.store import files
from expcap.store.database import Database
from expcap.store.store import Store
from expcap.text.strings import digest, slug
from expcap.text.words import content_words

DIMENSIONS = 128
HOSTED_URL = "https://api.openai.com/v1"
DEFAULT_MODEL = "text-embedding-3-small"
BATCH = 64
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

    def __init__(self, store: Store) -> None:
        self._store = store
        self._model = store.settings.openai_embedding_model or DEFAULT_MODEL
        self.dimensions = store.settings.openai_embedding_dim or DIMENSIONS
        name = slug(self._model, _MAX_MODEL_NAME) or digest(self._model)
        self.profile = f"openai-{name}-{self.dimensions}"
        self._cache = Database(os.path.join(folder(store), f"{self.profile}-1.sqlite3"), _SCHEMA, store.warn, wait=1)

    def embed(self, texts: Sequence[str], *, queries: bool = False) -> list[list[float]]:
        files.make_private(folder(self._store))
        names = [digest(self._model, text, length=32) for text in texts]
        known = dict(self._cache.rows_among("SELECT digest, vector FROM vectors WHERE digest IN ({})", names))
        missing = list({name: text for name, text in zip(names, texts) if name not in known}.items())
        for start in range(0, len(missing), BATCH):
            known |= self._fetch(dict(missing[start : start + BATCH]), queries)
        return [array("f", known[name]).tolist() for name in names]

    def close(self) -> None:
        self._cache.close()

    def _fetch(self, texts: dict[str, str], queries: bool) -> dict[str, bytes]:
        """Ask the endpoint for the vectors of these texts, and cache them under the same keys."""
        from expcap.store.vectors.endpoint import Endpoint  # A hook that finds its vectors cached needs no urllib.

        settings = self._store.settings
        endpoint = Endpoint(settings.openai_base_url or HOSTED_URL, settings.openai_api_key, self._store.deadline)
        vectors = endpoint.embed(self._model, self.dimensions, list(texts.values()), patient=not queries)
        packed = {name: array("f", unit(vector)).tobytes() for name, vector in zip(texts, vectors)}

        def keep() -> None:
            rows = [(name, queries, vector) for name, vector in packed.items()]
            self._cache.run_many("REPLACE INTO vectors VALUES (?, ?, ?)", rows)
            old = "SELECT rowid FROM vectors WHERE is_query ORDER BY rowid DESC LIMIT -1 OFFSET ?"
            self._cache.rows(f"DELETE FROM vectors WHERE rowid IN ({old})", (_QUERIES_KEPT,))

        self._cache.write(keep)
        return packed


def embedder(store: Store) -> Hashed | Modelled:
    settings = store.settings
    if settings.embedding_provider != "openai":
        return Hashed()
    if not settings.openai_api_key and (settings.openai_base_url or HOSTED_URL).rstrip("/") == HOSTED_URL:
        return Hashed("OPENAI_API_KEY is not set, so embeddings fall back to hash")
    return Modelled(store)


def folder(store: Store) -> str:
    return os.path.join(store.runtime, "vectors")


def unit(vector: Sequence[float]) -> list[float]:
    """Scale a vector to length 1. A zero vector has no cosine, so it is given a direction."""
    length = math.hypot(*vector)
    return [value / length for value in vector] if length else [1.0, *vector[1:]]
