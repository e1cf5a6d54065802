"""List and search lessons."""

from __future__ import annotations

import sys

from expcap.base.errors import FormatError, UsageError
from expcap.base.types import Json
from expcap.base.versions import parse_json
from expcap.cli.command import Call, Result, command, option
from expcap.cli.views import terminal
from expcap.cli.views.terminal import dim, green, yellow
from expcap.model.lesson import KINDS
from expcap.store import files
from expcap.text.strings import decode

_MAX_BATCH_BYTES = 200_000_000


@command(
    option("--state", "only lessons in this state", choices=("active", "cooling", "retired", "quarantined")),
    option("--knowledge-kind", "only lessons of this kind", choices=KINDS, metavar="KIND"),
)
def list_(call: Call) -> Result:
    wanted = {"state": call.args.state, "knowledge_kind": call.args.knowledge_kind}
    assets = [item for item in call.project.lessons() if all(value in ("", item[key]) for key, value in wanted.items())]
    empty = (
        "No lesson matches."
        if any(wanted.values())
        else "No lessons yet. `expcap review-candidates` shows what is waiting."
    )
    return Result(data={"assets": assets, "count": len(assets)}, text="\n".join(map(_listed, assets)) or empty)


@command(
    option("query", "a task, an error or a few words", nargs="*", metavar="QUERY"),
    option("--batch", 'a file of {"id", "text"} lines, or - for standard input', metavar="FILE"),
)
def search(call: Call) -> Result:
    """JSON output has one line for each query."""
    if bool(call.args.query) == bool(call.args.batch):
        raise UsageError("give either a QUERY or --batch FILE")
    queries = _read_batch(call.args.batch) if call.args.batch else [{"id": "query", "text": " ".join(call.args.query)}]
    for answer, query in zip(call.project.search(query["text"] for query in queries), queries):
        if call.as_text:
            terminal.say(_answered(answer, f"{query['id']}:\n" if call.args.batch else ""))
        else:
            terminal.print_json({"id": query["id"], **answer}, one_line=True)
    return Result()


def _listed(asset: Json) -> str:
    health = "{quality_band}, {temperature}, helped {helped_count}, harmed {harmed_count}".format(**asset)
    concerns = "".join(f"  {yellow(concern['reason'])}" for concern in asset["concerns"])
    return f"{asset['title']}\n  {dim(asset['asset_id'] + '  ' + health)}{concerns}"


def _answered(answer: Json, heading: str) -> str:
    lines = [
        f"{green('deliver') if name in answer['delivered'] else dim('similar')}  {answer['titles'][name]}  {dim(name)}"
        for name in dict.fromkeys((*answer["delivered"], *answer["ranked"]))
    ]
    lines += ["Nothing would be delivered."] if lines and not answer["delivered"] else []
    return heading + ("\n".join(lines) or "No lesson matches.")


def _read_batch(path: str) -> list[Json]:
    queries = []
    try:
        text = (
            decode(sys.stdin.buffer.read(_MAX_BATCH_BYTES)) if path == "-" else files.read_text(path, _MAX_BATCH_BYTES)
        )
        for number, line in enumerate(text.split("\n"), 1):
            if line.strip():
                queries.append(_query(line, number))
    except (FormatError, OSError) as error:
        raise files.located(path, error) from None
    return queries


def _query(line: str, number: int) -> Json:
    try:
        given = parse_json(line)
    except FormatError as error:
        raise FormatError(str(error), number) from None
    query = {key.lower(): value for key, value in given.items()} if isinstance(given, dict) else {}
    if not isinstance(query.get("text"), str):
        raise FormatError('no query text; write each line as {"id": "...", "text": "..."}', number)
    return {"id": query.get("id", str(number)), "text": query["text"]}
