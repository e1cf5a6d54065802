"""Have a model word lessons from the evidence."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping

from expcap.base.errors import FormatError, UsageError
from expcap.cli.command import Call, Result, command, count, flag, option
from expcap.cli.views import terminal
from expcap.cli.views.layout import blocks, coded, rows, wrap
from expcap.cli.views.terminal import advice, cyan, dim, red, yellow
from expcap.curation import answer, models, packet
from expcap.curation.dialogue import curate_with
from expcap.curation.evidence import Sources
from expcap.curation.submit import Accepted, Submission, submit
from expcap.store import files
from expcap.text.strings import decode, plural

_MODELS: dict[str, Callable[[Mapping[str, str], str, int], models.TextModel]] = {
    "claude": models.ClaudeCode,
    "openai": models.OpenAICompatible,
}


@command(
    count("--page", "the page of the packet to print", 1),
    option("--submit", "file a model's answer as candidates; - is standard input", metavar="FILE"),
    option("--with", "do both, by sending the packet to this model", choices=tuple(_MODELS), dest="client"),
    option("--model", "for --with; default: Claude Code's own, or OPENAI_MODEL", metavar="NAME"),
    count("--timeout", "seconds to wait for each answer", 600),
    flag("--all", "also offer the prompts that a model has read before"),
)
def curate(call: Call) -> Result:
    """It prints a packet of evidence, with instructions for a model. Whatever comes back is only a candidate."""
    args = call.args
    if sum(map(bool, (args.submit, args.client, args.page > 1))) > 1:
        raise UsageError("give only one of --page, --submit and --with")
    if args.model and not args.client:
        raise UsageError("--model goes with --with")
    if args.submit:
        return _submitted(submit(Sources(call.store), _lessons(args.submit)))
    if args.client:
        model = _MODELS[args.client](call.environ, args.model, args.timeout)
        return _submitted(curate_with(call.store, model, lambda text: terminal.notice(wrap(text)), again=args.all))
    sources = Sources(call.store)
    page = packet.packet(sources, args.page, again=args.all)
    if not sources.notes:
        call.store.warn("no conversation is stored yet; run `expcap backfill` first")
    if call.as_text and not call.store.caller.agent:
        return Result(text=_offer(page))
    sys.stdout.buffer.write(packet.dumps(page).encode())
    return Result()


def _lessons(path: str) -> list[object]:
    try:
        if path != "-":
            return answer.lessons_in(files.read_text(path, answer.MAX_BYTES))
        data = sys.stdin.buffer.read(answer.MAX_BYTES + 1)
        if len(data) > answer.MAX_BYTES:
            raise FormatError(f"larger than the limit of {answer.MAX_BYTES:,} bytes; send it in parts")
        return answer.lessons_in(decode(data))
    except FormatError as error:
        raise files.located("standard input" if path == "-" else path, error) from None


def _submitted(result: Submission) -> Result:
    return Result(data=result, text=_submission(result))


def _offer(page: packet.Packet) -> str:
    if not page["items"]:
        return "Nothing new to curate."
    return rows(
        f"{plural(page['pages'], 'page')} of evidence for a model to word as lessons. Choose one way:",
        advice(f"  through Claude Code:  {cyan('`expcap curate --with claude`')}"),
        advice(f"  to OPENAI_BASE_URL:   {cyan('`expcap curate --with openai`')}"),
        f"  say to your agent:    {cyan('curate our lessons')}",
        advice(dim("`expcap curate --json` prints what the model would read.")),
    )


def _submission(result: Submission) -> str:
    if not (result["accepted"] or result["refused"]):
        return "No new lessons."
    refused = [wrap(f"{item['title']}: {red(item['reason'])}", "- ") for item in result["refused"]]
    return blocks(
        rows(*map(_accepted, result["accepted"])),
        rows("Refused:", *refused) if refused else "",
        advice(f"{plural(len(result['accepted']), 'candidate')} added. Next: {cyan('`expcap review-candidates`')}")
        if result["accepted"]
        else "",
    )


def _accepted(item: Accepted) -> str:
    notes = [*(f"nobody ran `{command}`" for command in item["unseen_commands"]), *item["notes"]]
    return wrap(" ".join([coded(item["title"]), dim(item["candidate_id"]), yellow("; ".join(notes))]), "+ ")
