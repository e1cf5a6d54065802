"""What `curate` says to people."""

from __future__ import annotations

from expcap.cli.views.layout import blocks, coded, rows, wrap
from expcap.cli.views.terminal import cyan, dim, red, yellow
from expcap.curation.packet import Packet
from expcap.curation.submit import Accepted, Submission
from expcap.text.strings import plural


def offer(packet: Packet) -> str:
    if not packet["items"]:
        return "Nothing new to curate."
    return rows(
        f"{plural(packet['pages'], 'page')} of evidence for a model to word as lessons. Choose one way:",
        f"  {cyan('expcap curate --with claude')}   send them through Claude Code",
        f"  {cyan('expcap curate --with openai')}   send them to OPENAI_BASE_URL",
        f"  {cyan('curate our lessons')}            say this to your agent",
        dim("`expcap curate --json` prints what the model would read."),
    )


def submission(result: Submission) -> str:
    if not (result["accepted"] or result["refused"]):
        return "No new lessons."
    refused = [wrap(f"{item['title']}: {red(item['reason'])}", "- ") for item in result["refused"]]
    return blocks(
        rows(*map(_accepted, result["accepted"])),
        rows("Refused:", *refused) if refused else "",
        f"{plural(len(result['accepted']), 'candidate')} added. Next: {cyan('expcap review-candidates')}"
        if result["accepted"]
        else "",
    )


def _accepted(item: Accepted) -> str:
    notes = [*(f"nobody ran `{command}`" for command in item["unseen_commands"]), *item["notes"]]
    return wrap(" ".join([coded(item["title"]), dim(item["candidate_id"]), yellow("; ".join(notes))]), "+ ")
