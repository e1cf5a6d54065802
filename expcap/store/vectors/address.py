"""Which embedding endpoint the user's settings name, and which key is meant for it."""

from __future__ import annotations

import re
from collections.abc import Mapping

from expcap.base.record import Record
from expcap.store.store import Store

HOSTED_URL = "https://api.openai.com/v1"
OWN_VARIABLE = "EXPCAP_OPENAI_BASE_URL"
_SHARED_VARIABLES = ("OPENAI_BASE_URL", "OPENAI_API_BASE", "OPENAI_API_BASE_URL")
# These point away from OpenAI too, but do not say where on that host the embeddings are.
_HOST_VARIABLES = ("AZURE_OPENAI_ENDPOINT", "OPENAI_API_HOST", "OPENAI_HOST")


class Address(Record):
    url: str  # Empty if `variable` names only a host.
    variable: str = ""  # Empty if nothing names an endpoint, which leaves OpenAI's.
    key: str = ""

    def __repr__(self) -> str:
        return f"Address({self.origin})"

    @property
    def origin(self) -> str:
        return _origin(self.url)

    @property
    def is_openai(self) -> bool:
        return self.origin == _origin(HOSTED_URL)


def configured(store: Store) -> Address:
    """Prefer expcap's own settings to those that other programs share. A key goes only where its own settings point."""
    settings = store.settings
    shared = _shared(store.environ)
    if settings.openai_base_url:
        own = Address(url=settings.openai_base_url, variable=OWN_VARIABLE, key=settings.openai_api_key)
        if not own.key and (not shared.variable or shared.origin == own.origin):
            return own.replace(key=shared.key)
        return own
    if shared.is_openai and not shared.key:
        return shared.replace(key=settings.openai_api_key)
    return shared


def _shared(environ: Mapping[str, str]) -> Address:
    key = environ.get("OPENAI_API_KEY", "").strip()
    for variable in _SHARED_VARIABLES:
        if url := environ.get(variable, "").strip():
            return Address(url=url, variable=variable, key=key)
    for variable in _HOST_VARIABLES:
        if environ.get(variable):
            return Address(url="", variable=variable)
    return Address(url=HOSTED_URL, key=key)


def _origin(url: str) -> str:
    """Return the scheme, host and port, which hold no credential."""
    parts = re.match(r"(\w+://)?(?:[^/?#]*@)?([^/?#]*)", url.lower())
    return "".join(parts.groups("")) if parts else ""
