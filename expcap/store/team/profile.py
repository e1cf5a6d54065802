"""Which back ends the user's settings ask for, what is missing from them, and how each is opened."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Literal, NamedTuple

from expcap.base.errors import UsageError
from expcap.base.record import Record
from expcap.store import resources
from expcap.store.settings import Settings
from expcap.store.store import Store
from expcap.store.team.batches import ObjectPool
from expcap.store.team.folder import Folder
from expcap.store.team.protocols import Objects, Pool
from expcap.text.strings import digest

BackendRole = Literal["evidence", "state", "library"]
EVIDENCE: BackendRole = "evidence"
STATE: BackendRole = "state"
LIBRARY: BackendRole = "library"


class _UriSetting(NamedTuple):
    variable: str
    form: str


class _Extra(NamedTuple):
    name: str
    module: str


_SETTING_OF_ROLE = {
    EVIDENCE: _UriSetting("EXPCAP_ASSET_STORE_URI", "s3://BUCKET/PREFIX or a folder"),
    STATE: _UriSetting("EXPCAP_STATE_INDEX_URI", "postgres://USER@HOST/DATABASE"),
    LIBRARY: _UriSetting("EXPCAP_SHARED_ASSET_STORE_URI", "s3://BUCKET/PREFIX or a folder"),
}
_EXTRA_OF_SCHEME = {
    "s3": _Extra("s3", "boto3"),
    "postgres": _Extra("postgres", "psycopg"),
    "postgresql": _Extra("postgres", "psycopg"),
}
_ROUTING_VARIABLES = {"s3": ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3")}
# A bare @, / or ? in a password would have part of it taken for the host, and shown.
_POSTGRES_URI = re.compile(r"postgres(ql)?://([^@/?\s]*@)?[^@/?\s]*(/[^@?\s]*)?(\?[^@\s]*)?")
_S3_URI = re.compile(r"s3://[\w.-]+(/[^?@]*)?", re.IGNORECASE)


class Backend(Record):
    role: BackendRole
    uri: str

    def __repr__(self) -> str:
        return f"Backend({self.role}, {self.location})"

    @property
    def scheme(self) -> str:
        """The URI's scheme, or "" for a folder."""
        scheme, separator, _ = self.uri.partition("://")
        return scheme.lower() if separator else ""

    @property
    def location(self) -> str:
        """The URI without its login or options, which is all of it that may be shown or stored."""
        if self.role != STATE and not self.scheme:
            return self.uri
        if self._is_malformed():
            return ""
        with_login = self.uri.partition("://")[2].partition("?")[0]
        address = with_login.rpartition("@")[2]
        return f"{self.scheme}://{address}"

    @property
    def label(self) -> str:
        return f"{self.location} ({_SETTING_OF_ROLE[self.role].variable})"

    @property
    def key(self) -> str:
        return digest(self.role, self.location)

    def destination(self, environ: Mapping[str, str]) -> str:
        """Return a digest of all that decides where data goes. A new password is not a new destination."""
        options = [option for option in self.uri.partition("?")[2].split("&") if "password=" not in option]
        variables = _ROUTING_VARIABLES.get(self.scheme, ())
        return digest(self.key, *filter(None, options), *(environ.get(name, "") for name in variables))

    @property
    def problem(self) -> str:
        """What can be seen to be wrong without contacting it."""
        variable, form = _SETTING_OF_ROLE[self.role]
        if not self.uri:
            return f"the team profile is incomplete without {variable}; set it to {form}"
        if self._is_malformed():
            login = "percent-encode any password in it" if self.role == STATE else "keep credentials out of it"
            return f"{variable} cannot be understood; set it to {form}, and {login}"
        extra = _EXTRA_OF_SCHEME.get(self.scheme)
        if extra and not resources.is_installed(extra.module):
            return f"{variable} needs {extra.module}; run `pip install '.[{extra.name}]'` in expcap's checkout"
        return ""

    def objects(self, store: Store, timeout: int) -> Objects:
        """Open it as an object store."""
        self._require_usable()
        if not self.scheme:
            return Folder(self.uri, self.label)
        from expcap.store.team.s3 import Bucket  # Needs the `s3` extra.

        return Bucket(self.uri, self.label, timeout)

    def pool(self, store: Store, timeout: int) -> Pool:
        """Open it as the pool of this project's events."""
        self._require_usable()
        if self.role != STATE:
            return ObjectPool(self.objects(store, timeout), store.workspace.project_id)
        from expcap.store.team.postgres import PostgresPool  # Needs the `postgres` extra.

        return PostgresPool(self.uri, self.label, store.workspace.project_id, timeout)

    def _require_usable(self) -> None:
        if problem := self.problem:
            raise UsageError(problem)

    def _is_malformed(self) -> bool:
        if self.role == STATE:
            return not _POSTGRES_URI.fullmatch(self.uri)
        return bool(self.scheme) and not _S3_URI.fullmatch(self.uri)


def backends(settings: Settings) -> list[Backend]:
    """Return the back ends that the settings ask for, usable or not."""
    wanted = pool_backends(settings)
    library = settings.shared_asset_store_uri
    is_missing = settings.sharing_backend == "cloud-shared" and not library
    if "://" in library or is_missing:
        wanted.append(Backend(role=LIBRARY, uri=library))
    return wanted


def problems(settings: Settings) -> list[str]:
    """Describe the settings that contradict the profile. While there are any, no evidence is shared."""
    profile = settings.storage_profile
    clashes = []
    if profile in ("hybrid", "shared") and settings.source_of_truth_backend == "local":
        clashes.append("EXPCAP_SOURCE_OF_TRUTH_BACKEND=local")
    if profile == "shared" and settings.state_index_backend == "sqlite":
        clashes.append("EXPCAP_STATE_INDEX_BACKEND=sqlite")
    return [f"{clash} contradicts EXPCAP_STORAGE_PROFILE={profile}; unset one" for clash in clashes]


def pool_backends(settings: Settings) -> list[Backend]:
    profile = settings.storage_profile
    if profile == "local" or problems(settings):
        return []  # Evidence never leaves the machine.
    evidence = Backend(role=EVIDENCE, uri=settings.asset_store_uri)
    if profile == "shared" or settings.state_index_backend == "cloud-sql":
        return [evidence, Backend(role=STATE, uri=settings.state_index_uri)]
    if profile == "hybrid" or settings.source_of_truth_backend == "object-storage":
        return [evidence]
    return []
