"""The only code that imports pymilvus. It runs as a process of its own: one JSON request a line, one reply a line.

In the caller's process pymilvus would read `.env` files, print to the terminal, keep Milvus Lite's lock after closing,
and could not be stopped at a deadline.
"""

from __future__ import annotations

import json
import os
import sys
from types import ModuleType
from typing import Any

_PAGE = 4000  # One query may span 16,384 rows at most, offset included, so an iterator pages by key.
_WRITE_SECONDS = 60


class Collection:
    """One collection. Each row has an owner, which is kept in `project_id`."""

    def start(self, search_path: list[str]) -> None:
        sys.path[:] = search_path
        no_dotenv = ModuleType("dotenv")
        vars(no_dotenv)["load_dotenv"] = lambda *_, **__: False
        sys.modules["dotenv"] = no_dotenv
        import pymilvus

        self._pymilvus = pymilvus

    def connect(self, uri: str, token: str, database: str, name: str, seconds: float) -> bool:
        """Connect, and return whether the collection exists."""
        self._client = self._pymilvus.MilvusClient(uri, token=token, db_name=database, timeout=seconds)
        self._name = name
        return bool(self._client.has_collection(name, timeout=seconds))

    def create(self, dimensions: int) -> None:
        kinds = self._pymilvus.DataType
        schema = self._client.create_schema()
        schema.add_field("id", kinds.VARCHAR, is_primary=True, max_length=64)
        schema.add_field("project_id", kinds.VARCHAR, max_length=1024)
        schema.add_field("asset_id", kinds.VARCHAR, max_length=1024)
        schema.add_field("vector", kinds.FLOAT_VECTOR, dim=dimensions)
        index = self._client.prepare_index_params()
        index.add_index("vector", index_type="FLAT", metric_type="COSINE")  # Exact; the default misses neighbours.
        self._client.create_collection(
            self._name, schema=schema, index_params=index, consistency_level="Strong", timeout=_WRITE_SECONDS
        )

    def ids(self, owner: str) -> list[str]:
        # A read-only user may ask whether it is loaded, but may not load it.
        if self._client.get_load_state(self._name, timeout=_WRITE_SECONDS)["state"].name != "Loaded":
            self._client.load_collection(self._name, timeout=_WRITE_SECONDS)
        pages = self._client.query_iterator(self._name, _PAGE, filter=_owned_by(owner), output_fields=["id"])
        ids = []
        while page := list(pages.next()):
            ids += [row["id"] for row in page]
        return ids

    def add(self, owner: str, rows: list[dict[str, Any]]) -> None:
        rows = [{**row, "project_id": owner} for row in rows]
        self._client.upsert(self._name, rows, timeout=_WRITE_SECONDS)

    def remove(self, ids: list[str]) -> None:
        self._client.delete(self._name, ids=ids, timeout=_WRITE_SECONDS)

    def flush(self) -> None:
        self._client.flush(self._name, timeout=_WRITE_SECONDS)

    def search(self, owner: str, vector: list[float], limit: int) -> list[tuple[str, float]]:
        own = _owned_by(owner)
        (hits,) = self._client.search(self._name, [vector], filter=own, limit=limit, output_fields=["asset_id"])
        return [(hit["id"], hit["distance"]) for hit in hits]  # For COSINE, the "distance" is the similarity.


def _owned_by(owner: str) -> str:
    return f"project_id == {json.dumps(owner, ensure_ascii=False)}"  # Lite has no filter templates.


def main() -> None:
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # Whatever the libraries print is no reply.
    collection = Collection()
    for line in sys.stdin.buffer:
        action, arguments = json.loads(line)
        try:
            reply = {"result": getattr(collection, action)(*arguments)}
        except Exception as error:
            reply = {"error": str(getattr(error, "message", "") or error) or type(error).__name__}
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    main()
