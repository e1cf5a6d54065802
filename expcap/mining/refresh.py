"""Keep the ledger's mined proposals in step with its traces. When nothing has changed, no more of mining is loaded."""

from __future__ import annotations

from expcap.mining import inputs
from expcap.model.events import Proposal
from expcap.store.evidence import mined
from expcap.store.store import Store


def refresh(store: Store) -> None:
    ledger = store.ledger
    stamp = f"{mined.evidence_stamp(ledger)} {inputs.rules_stamp(store)} {inputs.project_stamp(store)}"
    if stamp == mined.stamp(ledger):
        return
    proposals: list[Proposal] = []
    unexplained: list[str] = []
    if mined.conversations(ledger):
        from expcap.mining import history

        proposals, unexplained = history.proposals(store, history.stored_notes(store))
    mined.replace_proposals(ledger, proposals, unexplained, stamp)
