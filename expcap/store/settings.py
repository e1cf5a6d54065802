"""The user's settings, read once: `EXPCAP_NAME` from the environment, else `name` from config.json."""

from __future__ import annotations

import os

from expcap.base.errors import UsageError
from expcap.base.record import Record
from expcap.model.hosts import HOSTS
from expcap.store import files
from expcap.text.strings import choice, clip, digest, is_safe_name, slug

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Mapping

    from expcap.base.types import Json

# The first is set by many agents, and the last by one that expcap has no hooks for.
_OF_OTHER_AGENTS = (
    "CURSOR_AGENT",
    "AMP_CURRENT_THREAD_ID",
    "CLINE_ACTIVE",
    "GOOSE_TERMINAL",
    "QWEN_CODE",
    "AUGMENT_AGENT",
)
AGENT_VARIABLES = ("AI_AGENT", *(name for host in HOSTS.values() for name in host.agent_variables), *_OF_OTHER_AGENTS)
_CONVERSATION_VARIABLES = [host.conversation_variable for host in HOSTS.values()]
CHOICES = {
    "storage_profile": ("user-cache", "local", "shared", "hybrid"),
    "project_status": ("active", "inactive"),
    "os": ("linux", "macos", "windows"),
    "unreviewed": ("supported", "never"),
    "source_of_truth_backend": ("local", "object-storage"),
    "state_index_backend": ("sqlite", "cloud-sql"),
    "sharing_backend": ("local", "cloud-shared"),
    "well_known_traps": ("on", "off"),
    "share": ("everything", "outcomes"),
    "retrieval_backend": ("sqlite", "milvus-lite", "milvus"),
    "embedding_provider": ("hash", "openai"),
}
_LOCATIONS = ("home", "capsule", "asset_store_uri", "shared_asset_store_uri")
_LONGEST_ID = 200
_LIKE_A_SLIP = 0.75
_LIKE_A_SLIP_IN_TRUST = 0.4  # A protection that is silently off costs more than a needless warning.


class Settings(Record):
    """Empty or zero means not set. docs/storage.md describes each one."""

    home: str = ""
    storage_profile: str = "user-cache"
    project_id: str = ""
    project_status: str = ""
    trusted_ref: str = ""
    unreviewed: str = ""
    well_known_traps: str = "on"
    context_budget: int = 0
    retention_days: int = 180
    os: str = ""  # Where the agent's commands run, if that is not this machine.
    capsule: str = ""
    owning_team: str = ""
    source_of_truth_backend: str = ""
    asset_store_uri: str = ""
    state_index_backend: str = ""
    state_index_uri: str = ""
    sharing_backend: str = ""
    shared_asset_store_uri: str = ""
    share: str = "everything"
    retrieval_backend: str = ""
    retrieval_index_uri: str = ""
    retrieval_index_token: str = ""
    milvus_db_name: str = ""
    milvus_collection: str = ""
    embedding_provider: str = "hash"
    openai_api_key: str = ""
    openai_embedding_model: str = ""
    openai_embedding_dim: int = 0
    openai_base_url: str = ""

    def __repr__(self) -> str:
        return f"Settings(home={self.home!r}, ...)"  # The rest may hold credentials.


class Caller(Record):
    """What the environment says about who is running expcap."""

    agent: str = ""  # The variable that gave an agent's shell away.
    conversation: str = ""
    user_home: str = ""


def read_caller(environ: Mapping[str, str]) -> Caller:
    return Caller(
        agent=next((name for name in AGENT_VARIABLES if environ.get(name)), ""),
        conversation=next((environ[name] for name in _CONVERSATION_VARIABLES if environ.get(name)), ""),
        user_home=_user_home(environ),
    )


def default_home(environ: Mapping[str, str]) -> str:
    """Return the folder of config.json, which may move the rest."""
    user_home = _user_home(environ)
    return _expand(environ.get("EXPCAP_HOME") or os.path.join(user_home, ".expcap"), user_home)


def read_settings(environ: Mapping[str, str], problems: list[str] | None = None) -> Settings:
    """Read the settings. A key that looks like a slip for a real one joins `problems`."""
    home = default_home(environ)
    path = os.path.join(home, "config.json")
    document = files.read_document(path, "user config")
    saved = named_settings(document, Settings.FIELDS, path, [] if problems is None else problems)
    saved_url = saved.get("openai_base_url")
    if saved_url and saved_url != (environ.get("EXPCAP_OPENAI_BASE_URL") or saved_url):
        saved.pop("openai_api_key", None)  # It is the other endpoint's.
    values: dict[str, object] = {"home": home}
    for name in Settings.FIELDS:
        variable = f"EXPCAP_{name.upper()}"
        if environ.get(variable):
            values[name] = checked(name, environ[variable], variable)
        elif name in saved:
            values[name] = checked(name, saved[name], f"{name} in {path}")
    for name in values.keys() & _LOCATIONS:
        values[name] = _expand(str(values[name]), _user_home(environ))
    return Settings().replace(**values)


def named_settings(document: Json, names: Collection[str], path: str, problems: list[str]) -> dict[str, object]:
    """Return a file's values by their settings' names, whatever the keys' letter case and separators."""
    by_letters = {_letters(name): name for name in names}
    found = {}
    for key, value in document.items():
        letters = _letters(key).removeprefix("expcap")
        if letters in by_letters:
            if value not in (None, ""):
                found[by_letters[letters]] = value
        elif key != "format_version":
            import difflib

            likeness = _LIKE_A_SLIP_IN_TRUST if letters.startswith("trust") else _LIKE_A_SLIP
            for meant in difflib.get_close_matches(letters, by_letters, n=1, cutoff=likeness):
                problems.append(f"{clip(key, 60)} in {path} has no effect; did you mean {by_letters[meant]}?")
    return found


def _letters(key: str) -> str:
    return "".join(filter(str.isalnum, key.lower()))


def checked(name: str, value: object, where: str) -> str | int:
    """Return the value of setting `name` in its proper type. `where` says where it was given."""
    if name in CHOICES:
        return choice(where, str(value), CHOICES[name])
    if type(value) not in (str, int):
        raise UsageError(f"{where} must be text or a number; correct it")
    text = str(value).strip()
    if Settings.FIELDS[name] == "int":
        if not (text.isascii() and text.isdigit() and len(text) < 10):
            raise UsageError(f"{where} must be a whole number; correct it")
        return int(text)
    if name == "project_id" and not (text[:1].isalnum() and text.isprintable() and len(text) <= _LONGEST_ID):
        raise UsageError(f"{where} must start with a letter or digit, and fit {_LONGEST_ID} characters; correct it")
    return text


def safe_id(project_id: str) -> str:
    """Return the form of a project's id that names folders and keys. Only an id such as `github:org/repo` changes."""
    if not project_id or is_safe_name(project_id):
        return project_id
    return f"{slug(project_id) or 'project'}-{digest(project_id, length=10)}"


def _user_home(environ: Mapping[str, str]) -> str:
    return environ.get("HOME") or environ.get("USERPROFILE") or os.path.expanduser("~")


def _expand(location: str, user_home: str) -> str:
    location = location.removeprefix("file://")
    if "://" in location:
        return location
    if location[:2] in ("~", "~/", "~\\"):
        location = user_home + location[1:]
    return os.path.abspath(location)
