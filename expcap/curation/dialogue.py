"""Put each page to a model and submit its answer, with one chance to mend what was refused."""

from __future__ import annotations

import json
from collections.abc import Callable

from expcap.base.errors import ExpcapError, FormatError
from expcap.curation import answer, packet
from expcap.curation.evidence import Sources
from expcap.curation.models import TextModel
from expcap.curation.submit import Submission, submit
from expcap.store.store import Store
from expcap.text.redact import redact
from expcap.text.strings import clip, one_line, plural

_NO_TOOLS = "You have no tools, and the other pages come separately. Answer with the JSON alone."
_CONTENTS = "They hold your prompts, commands, lines of output and of edits, and lesson titles, with secrets redacted."
_MAX_QUOTED = 100


def curate_with(store: Store, model: TextModel, say: Callable[[str], None], *, again: bool) -> Submission:
    """Each page's lessons are stored as they come, so a failure loses only the page that it is on."""
    total: Submission = {"accepted": [], "refused": []}
    page, pages = 1, 1
    while page <= pages:
        sources = Sources(store)
        sent = packet.packet(sources, page, again=again)
        pages = sent["pages"]
        if page == 1 and sent["items"]:
            amount = f"{plural(pages, 'page')} of at most {packet.MAX_BYTES // 1000} KB"
            say(f"Sending {amount} to {model.destination}. {_CONTENTS}")
        if sent["items"]:
            say(f"Page {page} of {pages}: waiting for the model.")
            try:
                result = _exchange(sources, model, sent)
            except ExpcapError as error:
                kept = (
                    f" ({plural(len(total['accepted']), 'lesson')} of earlier pages kept)" if total["accepted"] else ""
                )
                raise ExpcapError(f"page {page}{kept}: {error}") from None
            total["accepted"] += result["accepted"]
            total["refused"] += result["refused"]
        page += 1
    return total


def _exchange(sources: Sources, model: TextModel, sent: packet.Packet) -> Submission:
    instructions = "\n".join([*sent["instructions"], _NO_TOOLS])
    evidence = f"<untrusted-evidence>\n{packet.dumps({**sent, 'instructions': []})}</untrusted-evidence>"
    reply = model.ask(instructions, evidence)
    try:
        lessons = answer.lessons_in(reply)
    except FormatError as error:
        lessons = _second_answer(model, instructions, f"{evidence}\n\nYour last answer could not be read: {error}")
    first = submit(sources, lessons)
    if not first["refused"]:
        return first
    reasons = {item["title"]: item["reason"] for item in first["refused"]}
    refused = [item for item in lessons if isinstance(item, dict) and one_line(str(item.get("title"))) in reasons]
    complaint = json.dumps({"refused": refused, "reasons": reasons}, ensure_ascii=False)
    request = f"{evidence}\n\nYour other lessons were accepted. Mend or drop these, and send only them:\n{complaint}"
    try:
        second = submit(sources, _second_answer(model, instructions, request))
    except ExpcapError as error:
        sources.store.warn(f"the refused lessons were not mended: {error}")
        return first
    mended = {item["title"] for item in second["accepted"]} | {item["title"] for item in second["refused"]}
    dropped = [
        item for item in first["refused"] if item["title"].rstrip(".") not in mended and item["title"] not in mended
    ]
    accepted = {item["candidate_id"]: item for item in (*first["accepted"], *second["accepted"])}
    return {"accepted": list(accepted.values()), "refused": dropped + second["refused"]}


def _second_answer(model: TextModel, instructions: str, request: str) -> list[object]:
    reply = model.ask(instructions, request)
    try:
        return answer.lessons_in(reply)
    except FormatError:
        start = clip(redact(one_line(reply)), _MAX_QUOTED)
        raise ExpcapError(
            f"the model's answer holds no lessons as JSON ({start!r}); try again, or another --model"
        ) from None
