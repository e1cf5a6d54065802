"""Which back ends the user's settings ask for, what is missing from them, and how each is opened."""

from __future__ import annotations

import re

from expcap.base.errors import UsageError
from expcap.base.record import Record
from expcap.store import resources
from expcap.text.strings import digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from expcap.store.settings import Settings
    from expcap.store.store import Store
    from expcap.store.team.protocols import Objects, Pool

EVIDENCE, STATE, LIBRARY = "evidence", "state", "library"
# role -> its variable, and what that takes
_SETTINGS = {
    EVIDENCE: ("EXPCAP_ASSET_STORE_URI", "s3://BUCKET/PREFIX or a folder"),
    STATE: ("EXPCAP_STATE_INDEX_URI", "postgres://USER@HOST/DATABASE"),
    LIBRARY: ("EXPCAP_SHARED_ASSET_STORE_URI", "s3://BUCKET/PREFIX or a folder"),
}
# scheme -> the extra that serves it, and the module which that installs
_EXTRAS = {"s3": ("s3", "boto3"), "postgres": ("postgres", "psycopg"), "postgresql": ("postgres", "psycopg")}


class Backend(Record):
    role: str
    uri: str

    def __repr__(self) -> str:
        return f"Backend({self.role}, {self.location})"

    @property
    def scheme(self) -> str:
        return self.uri.partition("://")[0].lower() if "://" in self.uri else ""

    @property
    def location(self) -> str:
        """The URI without its login or options, which is all of it that may be shown or stored."""
        if self.role != STATE and not self.scheme:
            return self.uri
        if self._is_malformed():
            return ""
        return f"{self.scheme}://{self.uri.partition('://')[2].partition('?')[0].rpartition('@')[2]}"

    @property
    def label(self) -> str:
        return f"{self.location} ({_SETTINGS[self.role][0]})"

    @property
    def key(self) -> str:
        return digest(self.role, self.location)

    @property
    def problem(self) -> str:
        """What can be seen to be wrong without contacting it."""

        variable, form = _SETTINGS[self.role]
        if not self.uri:
            return f"the team profile is incomplete without {variable}; set it to {form}"
        if self._is_malformed():
            login = "percent-encode any password in it" if self.role == STATE else "keep credentials out of it"
            return f"{variable} cannot be understood; set it to {form}, and {login}"
        extra, module = _EXTRAS.get(self.scheme, ("", ""))
        if module and not resources.is_installed(module):
            return f"{variable} needs {module}; run `pip install '.[{extra}]'` in expcap's checkout"
        return ""

    def objects(self, store: Store, timeout: int) -> Objects:
        self._require_usable()
        if self.scheme:
            from expcap.store.team.s3 import Bucket

            return Bucket(self.uri, self.label, timeout)
        from expcap.store.team.folder import Folder

        return Folder(self.uri, self.label)

    def pool(self, store: Store, timeout: int) -> Pool:
        self._require_usable()
        if self.role == STATE:
            from expcap.store.team.postgres import PostgresPool

            return PostgresPool(self.uri, self.label, store.workspace.project_id, timeout)
        from expcap.store.team.batches import ObjectPool

        return ObjectPool(self.objects(store, timeout), store.workspace.project_id)

    def _require_usable(self) -> None:
        if problem := self.problem:
            raise UsageError(problem)

    def _is_malformed(self) -> bool:
        if self.role == STATE:
            # A bare @, / or ? in a password would have part of it taken for the host, and shown.
            return not re.fullmatch(r"postgres(ql)?://([^@/?\s]*@)?[^@/?\s]*(/[^@?\s]*)?(\?[^@\s]*)?", self.uri)
        return bool(self.scheme) and not re.fullmatch(r"(?i)s3://[\w.-]+(/[^?@]*)?", self.uri)


def backends(settings: Settings) -> list[Backend]:
    """Those asked for, usable or not. Under the `local` profile, evidence never leaves the machine."""
    profile = settings.storage_profile
    state = profile == "shared" or settings.state_index_backend == "cloud-sql"
    evidence = state or profile == "hybrid" or settings.source_of_truth_backend == "object-storage"
    may_share = profile != "local" and not problems(settings)
    library = settings.shared_asset_store_uri
    wanted = (
        (EVIDENCE, settings.asset_store_uri, may_share and evidence),
        (STATE, settings.state_index_uri, may_share and state),
        (LIBRARY, library, "://" in library or (settings.sharing_backend == "cloud-shared" and not library)),
    )
    return [Backend(role=role, uri=uri) for role, uri, is_wanted in wanted if is_wanted]


def problems(settings: Settings) -> list[str]:
    """Settings that contradict the profile. While there are any, no evidence is shared."""
    profile = settings.storage_profile
    clashes = {
        "EXPCAP_SOURCE_OF_TRUTH_BACKEND=local": profile in ("hybrid", "shared")
        and settings.source_of_truth_backend == "local",
        "EXPCAP_STATE_INDEX_BACKEND=sqlite": profile == "shared" and settings.state_index_backend == "sqlite",
    }
    return [f"{name} contradicts EXPCAP_STORAGE_PROFILE={profile}; unset one" for name in clashes if clashes[name]]
