"""A client for `POST /embeddings`, as OpenAI and local model servers offer it. It finds their limits by trying."""

from __future__ import annotations

import json
import math
import re
import time
from collections.abc import Iterator, Sequence
from email.utils import mktime_tz, parsedate_tz
from functools import partial
from http import HTTPStatus
from http.client import HTTPException
from typing import NamedTuple
from urllib.parse import urlsplit

from expcap.base import http
from expcap.store.vectors.address import OWN_VARIABLE, Address
from expcap.store.vectors.limits import Unavailable, time_left, within

_MOST_TEXTS = 64
_SHORTEST_TEXT = 40  # Characters. Any less of a text says too little about it.
_HARMLESS_TEXT = "hello"
_ATTEMPTS = 5
_QUERY_SECONDS = 4  # An agent is waiting.
_REQUEST_SECONDS = 60
_FIRST_PAUSE_SECONDS = 0.25
_LONGEST_PAUSE_SECONDS = 65  # Rate limits are by the minute.
_UNAUTHORIZED = (401, 403)
_TEMPORARY = (408, 429, 500, 502, 503, 504)
_REFUSED_FIELD = (400, 422)
_REFUSED_INPUT = (400, 413, 422, 500)
_TOO_LARGE = re.compile(r"too (large|long)|context length")  # llama.cpp says so with 500, and OpenAI with 429.


class Vector(NamedTuple):
    values: list[float]  # Empty if the endpoint would take no part of the text.
    is_whole: bool = True  # Otherwise it is of the text's start.


def _is_too_large(reply: http.Reply) -> bool:
    return reply.status in _TEMPORARY and bool(_TOO_LARGE.search(reply.body.decode(errors="replace").lower()))


class _Refused(Unavailable):
    """A request failed in a way that one with fewer, shorter or other texts might not."""


class Endpoint:
    """Every method raises Unavailable if the endpoint embeds nothing at all."""

    def __init__(self, address: Address, model: str, dimensions: int, deadline: float | None) -> None:
        self._url = http.below(address.url, "embeddings")
        self._variable = address.variable or OWN_VARIABLE
        if not self._url:
            raise Unavailable(f"{self._variable} cannot be understood", "set it to http(s)://HOST[:PORT]/v1")
        if not (address.key.isascii() and address.key.isprintable()):
            raise Unavailable("OPENAI_API_KEY holds characters that no key has", "copy it again")
        self.name = f"the embedding endpoint at {urlsplit(self._url).netloc}"
        self._key = address.key
        self._model = model
        self._dimensions = dimensions
        self._store_deadline = deadline
        self._deadline = deadline
        self._takes_dimensions: bool | None = None  # Not known until a request succeeds.
        self._batch = _MOST_TEXTS

    def measure(self) -> int:
        """Return the size of the model's vectors, which a model of one fixed size decides for itself."""
        self._set_deadline(patient=True)
        (vector,) = self._request([_HARMLESS_TEXT])
        return len(vector)

    def embed(self, texts: Sequence[str], *, patient: bool) -> Iterator[dict[str, Vector]]:
        """Yield the texts' vectors, a request's worth at a time. A batch halves when refused, and slowly grows back."""
        self._set_deadline(patient=patient)
        done = 0
        while done < len(texts):
            batch = texts[done : done + self._batch]
            try:
                vectors = [Vector(values) for values in self._request(batch)]
                self._batch = min(self._batch + 1, _MOST_TEXTS)
            except _Refused:
                if len(batch) == 1 or self._takes_dimensions is None:
                    self._request([_HARMLESS_TEXT])  # If this fails too, the texts are not at fault.
                if len(batch) > 1:
                    self._batch = len(batch) // 2
                    continue
                vectors = [self._embed_start(batch[0])]
            if sizes := {len(vector.values) for vector in vectors} - {0, self._dimensions}:
                cause = f"{self.name} sent {max(sizes)} dimensions, not {self._dimensions}"
                raise Unavailable(cause, f"set EXPCAP_OPENAI_EMBEDDING_DIM={max(sizes)}")
            yield dict(zip(batch, vectors))
            done += len(batch)

    def _set_deadline(self, *, patient: bool) -> None:
        self._deadline = self._store_deadline
        if not patient:
            self._deadline = time.monotonic() + time_left(_QUERY_SECONDS, self._store_deadline)

    def _embed_start(self, text: str) -> Vector:
        while len(text) >= 2 * _SHORTEST_TEXT:
            text = text[: len(text) // 2]
            try:
                return Vector(self._request([text])[0], is_whole=False)
            except _Refused:
                continue
        return Vector([], is_whole=False)

    def _request(self, texts: Sequence[str]) -> list[list[float]]:
        with_dimensions = self._takes_dimensions is not False
        reply = self._post_with_retries(texts, with_dimensions)
        if reply.status in _REFUSED_FIELD and self._takes_dimensions is None:
            with_dimensions = False  # Models of one fixed size refuse it.
            reply = self._post_with_retries(texts, with_dimensions)
        if reply.status != HTTPStatus.OK:
            kind = _Refused if reply.status in _REFUSED_INPUT or _is_too_large(reply) else Unavailable
            raise kind(f"{self.name} answered HTTP {reply.status}", self._cure(reply.status))
        self._takes_dimensions = with_dimensions
        try:
            return _parse_vectors(reply.body, len(texts))
        except (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError):
            raise _Refused(f"{self.name} sent something other than embeddings", self._cure(reply.status)) from None

    def _post_with_retries(self, texts: Sequence[str], with_dimensions: bool) -> http.Reply:
        request: dict[str, object] = {"model": self._model, "input": texts}
        if with_dimensions:
            request["dimensions"] = self._dimensions
        body = json.dumps(request).encode()
        for attempt in range(_ATTEMPTS - 1):
            reply = self._post(body)
            if reply.status not in _TEMPORARY or _is_too_large(reply):
                return reply
            pause = _seconds_asked(reply.retry_after, _FIRST_PAUSE_SECONDS * 2**attempt)
            if pause >= time_left(_LONGEST_PAUSE_SECONDS, self._deadline):
                return reply
            time.sleep(pause)
        return self._post(body)

    def _post(self, body: bytes) -> http.Reply:
        try:
            return within(
                time_left(_REQUEST_SECONDS, self._deadline),
                partial(http.post, self._url, self._key, body, _REQUEST_SECONDS),
            )
        except (OSError, HTTPException, ValueError) as error:
            reason = getattr(error, "reason", error)
            # A server may hang up on a body that is too large, before its answer can be read.
            kind = _Refused if isinstance(reason, (BrokenPipeError, ConnectionResetError)) else Unavailable
            raise kind(f"{self.name} did not answer ({reason})", f"start it, or check {self._variable}") from None

    def _cure(self, status: int) -> str:
        if status in _UNAUTHORIZED:
            return "check OPENAI_API_KEY, which must be set beside the URL that it is for"
        if status in _TEMPORARY:
            return "try again later"
        return f"check {self._variable} and EXPCAP_OPENAI_EMBEDDING_MODEL"


def _seconds_asked(retry_after: str, default: float) -> float:
    """Read a Retry-After header, which holds seconds or a date."""
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", retry_after.strip()):
        return float(retry_after)
    if moment := parsedate_tz(retry_after):
        return max(default, mktime_tz(moment) - time.time())
    return default


def _parse_vectors(reply: bytes, count: int) -> list[list[float]]:
    rows = json.loads(reply)["data"]
    by_position = {row.get("index", position): row["embedding"] for position, row in enumerate(rows)}
    vectors = [by_position[position] for position in range(count)]
    if not all(vector and math.isfinite(math.hypot(*vector)) for vector in vectors):
        raise ValueError("a vector is empty or not finite")
    return vectors
