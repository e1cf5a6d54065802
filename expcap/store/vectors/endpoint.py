"""A client for `POST /embeddings`, as OpenAI and local model servers offer it."""

from __future__ import annotations

import json
import math
import time
import urllib.request
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.parse import urlsplit

from expcap.base.types import Json
from expcap.store.vectors.limits import Unavailable, time_left, within

_ATTEMPTS = 5
_QUERY_SECONDS = 4  # An agent is waiting.
_BATCH_SECONDS = 60
_MAX_REPLY_BYTES = 64_000_000
_FIRST_PAUSE_SECONDS = 0.25
_LEAST_SECONDS = 0.01
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_UNAUTHORIZED = (401, 403)
_TEMPORARY = (429, 500, 502, 503, 504)
_REFUSED_FIELD = (400, 422)
_CHECK_SETTINGS = "check EXPCAP_OPENAI_BASE_URL and EXPCAP_OPENAI_EMBEDDING_MODEL"


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *_: object, **__: object) -> None:
        """Refuse, since a redirect would take the key to a host that the user never named."""


class Endpoint:
    def __init__(self, base_url: str, key: str, deadline: float | None) -> None:
        self._url = f"{base_url.rstrip('/')}/embeddings"
        self._key = key
        self._deadline = deadline
        try:
            parts = urlsplit(self._url)
        except ValueError:
            parts = urlsplit("")
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.username:
            raise Unavailable("EXPCAP_OPENAI_BASE_URL cannot be understood", "set it to http(s)://HOST[:PORT]/v1")
        if not (key.isascii() and key.isprintable()):
            raise Unavailable("OPENAI_API_KEY holds characters that no key has", "copy it again")
        self._name = f"the embedding endpoint at {parts.netloc}"
        proxies: dict[str, str] | None = {} if parts.hostname in _LOOPBACK else None
        self._opener = urllib.request.build_opener(_NoRedirects, urllib.request.ProxyHandler(proxies))

    def embed(self, model: str, dimensions: int, texts: list[str], *, patient: bool) -> list[list[float]]:
        """Return one vector for each text, or raise Unavailable."""
        seconds = time_left(_BATCH_SECONDS if patient else _QUERY_SECONDS, self._deadline)
        give_up = time.monotonic() + seconds
        request = {"model": model, "input": texts, "dimensions": dimensions}
        try:
            reply = within(seconds, lambda: self._post_with_retries(request, give_up))
        except HTTPError as error:
            raise Unavailable(f"{self._name} answered HTTP {error.code}", _cure(error.code)) from None
        except (OSError, HTTPException, ValueError) as error:
            cause = f"{self._name} did not answer ({getattr(error, 'reason', error)})"
            raise Unavailable(cause, "start it, or check EXPCAP_OPENAI_BASE_URL") from None
        return self._vectors(reply, len(texts), dimensions)

    def _post_with_retries(self, request: Json, give_up: float) -> bytes:
        for attempt in range(_ATTEMPTS - 1):
            try:
                return self._post(request, give_up)
            except HTTPError as error:
                error.close()
                asked = error.headers.get("Retry-After", "")
                pause = int(asked) if asked.isdecimal() else _FIRST_PAUSE_SECONDS * 2**attempt
                if error.code in _REFUSED_FIELD and "dimensions" in request:
                    del request["dimensions"]  # Models of one fixed size refuse it.
                elif error.code in _TEMPORARY and time.monotonic() + pause < give_up:
                    time.sleep(pause)
                else:
                    raise
        return self._post(request, give_up)

    def _post(self, body: Json, give_up: float) -> bytes:
        request = urllib.request.Request(self._url, json.dumps(body).encode(), {"Content-Type": "application/json"})
        if self._key:
            request.add_header("Authorization", f"Bearer {self._key}")
        with self._opener.open(request, timeout=max(_LEAST_SECONDS, give_up - time.monotonic())) as reply:
            return bytes(reply.read(_MAX_REPLY_BYTES))

    def _vectors(self, reply: bytes, count: int, dimensions: int) -> list[list[float]]:
        try:
            vectors = _parse_vectors(reply, count)
        except (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError):
            raise Unavailable(f"{self._name} sent something other than embeddings", _CHECK_SETTINGS) from None
        if sizes := {len(vector) for vector in vectors} - {dimensions}:
            cause = f"{self._name} sent {max(sizes)} dimensions, not {dimensions}"
            raise Unavailable(cause, f"set EXPCAP_OPENAI_EMBEDDING_DIM={max(sizes)}")
        return vectors


def _parse_vectors(reply: bytes, count: int) -> list[list[float]]:
    rows = json.loads(reply)["data"]
    by_position = {row.get("index", position): row["embedding"] for position, row in enumerate(rows)}
    vectors = [by_position[position] for position in range(count)]
    if not all(vector and math.isfinite(math.hypot(*vector)) for vector in vectors):
        raise ValueError("a vector is empty or not finite")
    return vectors


def _cure(status: int) -> str:
    if status in _UNAUTHORIZED:
        return "check OPENAI_API_KEY"
    if status in _TEMPORARY:
        return "try again later"
    return _CHECK_SETTINGS
