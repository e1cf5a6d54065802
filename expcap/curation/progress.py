"""What has been put before a model already. It holds only ids and counts, and losing it only means offering more."""

from __future__ import annotations

from expcap.base.errors import ExpcapError
from expcap.base.record import Record
from expcap.base.versions import versioned
from expcap.store import files
from expcap.store.evidence import mined
from expcap.store.store import Store

_FILE = "curation.json"
_TRAPS_WORTH_A_RUN = 2
_CONVERSATIONS_WORTH_A_RUN = 10


class Offer(Record):
    id: str
    conversations: int = 1
    page: int = 0


class CurationProgress(Record):
    plan: tuple[Offer, ...] = ()  # The latest packet. Its pages stay put while answers to some of them come in.
    pages_read: tuple[int, ...] = ()
    answered: tuple[Offer, ...] = ()  # What a model has read and answered, as it stood then.
    conversations: int = 0  # That the project had at the last answer.


def load(store: Store) -> CurationProgress:
    try:
        return CurationProgress.from_json(files.read_document(store.output_path(_FILE), "curation"))
    except ExpcapError as error:
        store.warn(f"curation starts afresh: {error}")
        return CurationProgress()


def save(store: Store, progress: CurationProgress) -> None:
    files.write_json(store.output_path(_FILE), versioned(progress.to_json(sparse=True)), durable=False)


def note_answer(store: Store, cited: list[Offer]) -> None:
    """Count the pages that were printed, and what the answer cites, as read."""
    progress = load(store)
    read = [offer.replace(page=0) for offer in progress.plan if offer.page in progress.pages_read]
    answered = {offer.id: offer for offer in (*progress.answered, *cited, *read)}
    conversations = len(mined.conversations(store.ledger))
    save(store, progress.replace(answered=tuple(answered.values()), conversations=conversations))


def gathered(store: Store) -> str:
    """Return what has gathered since the last run, if that is enough to be worth another. Otherwise return ""."""
    progress = load(store)
    answered = {offer.id for offer in progress.answered}
    traps = len([name for name in mined.unexplained(store.ledger) if name not in answered])
    conversations = len(mined.conversations(store.ledger)) - progress.conversations
    if traps >= _TRAPS_WORTH_A_RUN:
        return f"{traps:,} recurring failures have no known cure"
    return (
        f"{conversations:,} conversations have not been curated" if conversations >= _CONVERSATIONS_WORTH_A_RUN else ""
    )
