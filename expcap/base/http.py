"""POST JSON to an OpenAI-compatible endpoint, with a key that must reach no other host."""

from __future__ import annotations

import urllib.request
from typing import NamedTuple
from urllib.error import HTTPError
from urllib.parse import urlsplit

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_MAX_REPLY_BYTES = 64_000_000
_MAX_COMPLAINT_BYTES = 4000


class Reply(NamedTuple):
    status: int
    body: bytes
    retry_after: str = ""


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *_: object, **__: object) -> None:
        """Refuse, since a redirect would take the key to a host that the user never named."""


def below(base_url: str, name: str) -> str:
    """Return the URL of a service under a base such as http://localhost:8080/v1, or "" if that is no such base."""
    try:
        parts = urlsplit(base_url)
    except ValueError:
        return ""
    if parts.scheme not in ("http", "https") or not parts.hostname or "@" in parts.netloc:
        return ""
    return parts._replace(path=f"{parts.path.rstrip('/')}/{name}").geturl()


def post(url: str, key: str, body: bytes, seconds: float) -> Reply:
    """Raise OSError, HTTPException or ValueError if no answer comes."""
    request = urllib.request.Request(url, body, {"Content-Type": "application/json"})
    if key:
        request.add_header("Authorization", f"Bearer {key}")
    proxies: dict[str, str] | None = {} if urlsplit(url).hostname in _LOOPBACK else None
    opener = urllib.request.build_opener(_NoRedirects, urllib.request.ProxyHandler(proxies))
    try:
        with opener.open(request, timeout=seconds) as reply:
            return Reply(reply.status, reply.read(_MAX_REPLY_BYTES))
    except HTTPError as error:
        with error:
            return Reply(error.code, error.read(_MAX_COMPLAINT_BYTES), error.headers.get("Retry-After", ""))
