"""Whether a person has joined a project to the team's store, and which checkouts that covers.

Any repository can claim a project's id, and so share its runtime root and its ledger. Consent is therefore given to
one repository, and each event is sent only if the checkout that it came from belongs to such a repository.
"""

from __future__ import annotations

import os
from functools import cache, cached_property

from expcap.base.errors import ExpcapError, NeedsPerson, UsageError
from expcap.base.record import Record
from expcap.base.versions import versioned
from expcap.model.events import Activation, Decision, Episode, Event, Feedback, Proposal, Trace, Verification
from expcap.store import files
from expcap.store.evidence.rows import is_tombstone
from expcap.store.identity import checkout_roots, root_of
from expcap.store.store import Store
from expcap.store.team import consent_path, profile
from expcap.store.workspace import CONFIG, Checkout, parse_config
from expcap.text.strings import digest

_MARK_FILE = "expcap-team"  # In git's own folder, which worktrees share and a clone lacks.


class Consent(Record):
    stamp: str = ""  # New at each joining.
    destinations: tuple[str, ...] = ()
    share: str = ""
    repositories: tuple[str, ...] = ()
    checkouts: tuple[str, ...] = ()  # Those known to be covered. It answers for a worktree that has been removed.


class Membership:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._path = consent_path(store.settings.home, store.workspace.project_id)
        self._destinations = {backend.destination(store.environ) for backend in profile.backends(store.settings)}
        self._consent = read_consent(self._path)
        self._covers_checkout = cache(self._is_covered)

    @property
    def stamp(self) -> str:
        """A text that changes whenever events that were passed over may have come to be covered."""
        return digest(self._consent.stamp, *self.outsiders)

    @cached_property
    def outsiders(self) -> list[str]:
        """The folders of the checkouts that share this project's ledger and are not joined."""
        roots = checkout_roots(self._store.runtime)
        return sorted(root for name, root in roots.items() if os.path.isdir(root) and not self._covers_checkout(name))

    @cached_property
    def is_kept_local(self) -> bool:
        workspace = self._store.workspace
        return workspace.config.storage_profile == "local" or _says_local(workspace)

    def obstacle(self) -> ExpcapError | None:
        """Return why nothing may be sent from here, or None if the project is joined."""
        if self.is_kept_local:
            return UsageError(f"{CONFIG} keeps this project local, so nothing is sent; to share it, change that file")
        if _repository_id(self._store.workspace) not in self._consent.repositories:
            cause = "this project is not joined to the team's store"
        elif change := self._change_of_terms():
            cause = f"this project is not joined {change}"
        else:
            return None
        return NeedsPerson(f"{cause}, so nothing is sent; to join it, a person runs `expcap sync` here")

    def join(self) -> None:
        """Record a person's consent to the store and the sharing that the settings now name."""
        _mark_repository(self._store.workspace)
        self.assume_joined()
        self._save()

    def assume_joined(self) -> None:
        """Answer from now on as if a person had joined, and record nothing."""
        store = self._store
        consent = self._consent
        if self._change_of_terms():
            consent = consent.replace(repositories=())
        if not consent.stamp:  # A first joining takes in the history of checkouts that are gone.
            consent = consent.replace(checkouts=tuple(checkout_roots(store.runtime)))
        repository = _repository_id(store.workspace)
        if repository not in consent.repositories:
            consent = consent.replace(stamp=os.urandom(8).hex(), repositories=(*consent.repositories, repository))
        self._consent = consent.replace(destinations=tuple(sorted(self._destinations)), share=store.settings.share)

    def note_checkouts(self) -> None:
        """Remember which checkouts are covered, while they are there to be asked."""
        covered = tuple(sorted(filter(self._covers_checkout, checkout_roots(self._store.runtime))))
        if covered != self._consent.checkouts:
            self._consent = self._consent.replace(checkouts=covered)
            self._save()

    def end(self) -> None:
        files.remove(self._path)

    def covers(self, event: Event) -> bool:
        """Return whether the event came from a joined repository."""
        # A tombstone only takes away, and must not be held up.
        return is_tombstone(event) or self._covers_checkout(self._checkout_of(event))

    def _checkout_of(self, event: Event) -> str:
        source: Event | None = event
        if isinstance(event, (Episode, Proposal)):
            source = self._store.ledger.get(Trace, event.trace_id)
        elif isinstance(event, Feedback):
            source = self._store.ledger.get(Activation, event.activation_id)
        return source.checkout if isinstance(source, (Trace, Activation, Decision, Verification)) else ""

    def _is_covered(self, checkout_id: str) -> bool:
        root = root_of(self._store.runtime, checkout_id)
        if not root:
            return not self.outsiders  # An old record, an import or a backfill may be from any of the checkouts.
        if not os.path.isdir(root):
            return checkout_id in self._consent.checkouts
        checkout = Checkout(root, self._store.environ)
        return _repository_id(checkout) in self._consent.repositories and not _says_local(checkout)

    def _change_of_terms(self) -> str:
        """Say how the settings ask for more than was agreed, or return "" if they do not."""
        if not self._destinations <= set(self._consent.destinations):
            return "to the store that the settings now name"
        if self._store.settings.share not in (self._consent.share, "outcomes"):
            return "for more than outcomes"
        return ""

    def _save(self) -> None:
        files.make_private(os.path.dirname(self._path))
        files.write_json(self._path, versioned(self._consent.to_json()))


def read_consent(path: str) -> Consent:
    """A record that cannot be read gives no consent."""
    try:
        return Consent.from_json(files.read_document(path, "consent"))
    except ExpcapError:
        return Consent()


def _says_local(checkout: Checkout) -> bool:
    """Read the working tree, since a restriction needs no authority. One that cannot be read may be meant too."""
    problems: list[str] = []
    try:
        config = parse_config(checkout.read(CONFIG), problems)
    except ExpcapError:
        return True
    return config.storage_profile == "local" or any("storage_profile" in problem for problem in problems)


def _repository_id(checkout: Checkout) -> str:
    """Return what worktrees share, and what a clone, a copy or a successor at the same path does not."""
    repository = checkout.repository
    if not repository:
        return digest(checkout.root, str(os.stat(checkout.root).st_ino))
    mark = files.read_tail(os.path.join(repository.common, _MARK_FILE), files.MAX_TEXT_BYTES)
    return digest(os.path.realpath(repository.common), repository.relative(checkout.root), mark.hex())


def _mark_repository(checkout: Checkout) -> None:
    if not checkout.repository:
        return
    path = os.path.join(checkout.repository.common, _MARK_FILE)
    if not os.path.exists(path):
        files.write(path, os.urandom(16).hex())
