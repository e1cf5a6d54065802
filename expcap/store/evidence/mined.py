"""What mining has worked out from the traces. Only the ledger's database holds it, since it can be made again."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence

from expcap.base.types import Json
from expcap.model.events import Decision, Proposal, Trace
from expcap.store.evidence import rows
from expcap.store.evidence.ledger import Ledger

_UNEXPLAINED = "unexplained"


def evidence_stamp(ledger: Ledger) -> str:
    """Return a stamp that changes with anything that mining reads from the ledger."""
    sql = "SELECT count(*), max(arrival) FROM events WHERE kind IN (?, ?, ?) AND NOT mined"
    return str(ledger.ready().rows(sql, (Trace.KIND, Proposal.KIND, Decision.KIND))[0])


def stamp(ledger: Ledger) -> str:
    """Return the stamp that the mined proposals were stored with, or "" if they have to be made again."""
    return ledger.ready().meta().get(rows.MINED, "")


def unexplained(ledger: Ledger) -> list[str]:
    """Return the ids of the recurring traps that have no cure and no lesson."""
    return ledger.ready().meta().get(_UNEXPLAINED, "").split()


def conversations(ledger: Ledger, only: Iterable[str] | None = None) -> dict[str, str]:
    """Return a stamp for the traces of each conversation."""
    sql = "SELECT subject, count(*) || ' ' || max(arrival) FROM links JOIN events USING (id) WHERE links.kind = ?"
    if only is None:
        return dict(ledger.ready().rows(f"{sql} GROUP BY subject", (Trace.KIND,)))
    return dict(ledger.ready().rows_among(f"{sql} AND subject IN ({{}}) GROUP BY subject", only, (Trace.KIND,)))


def notes(ledger: Ledger) -> dict[str, tuple[str, str]]:
    """Return the stamp and the JSON text of the notes on each conversation."""
    return {name: (made_from, body) for name, made_from, body in ledger.database.rows("SELECT * FROM notes")}


def keep_notes(ledger: Ledger, new: Mapping[str, tuple[str, Json]]) -> None:
    """Store notes with their stamps, unless their conversation has lost or gained a trace meanwhile."""

    def write() -> None:
        current = conversations(ledger, new)
        still_true = [
            (name, made_from, json.dumps(body))
            for name, (made_from, body) in new.items()
            if name in current and made_from.startswith(f"{current[name]} ")
        ]
        ledger.database.run_many("REPLACE INTO notes VALUES (?, ?, ?)", still_true)

    if new:
        ledger.database.write(write)


def replace_proposals(ledger: Ledger, proposals: Sequence[Proposal], trap_ids: Sequence[str], made_from: str) -> None:
    """Make these the mined proposals, unless the evidence has changed since the stamp `made_from` was taken."""
    database = ledger.database

    def write() -> None:
        if not made_from.startswith(f"{evidence_stamp(ledger)} "):
            return
        wanted = {proposal.id: proposal for proposal in proposals if not rows.is_forgotten(database, proposal)}
        stored = dict(database.rows("SELECT id, body FROM events WHERE mined"))
        same = {name for name, proposal in wanted.items() if stored.get(name) == rows.body_of(proposal)}
        rows.delete(database, stored.keys() - same)
        for name, proposal in wanted.items():
            if name not in same and not rows.exists(database, name):
                rows.insert(database, proposal, is_filed=False, is_mined=True)
        database.set_meta({rows.MINED: made_from, _UNEXPLAINED: " ".join(trap_ids)})

    database.write(write)
