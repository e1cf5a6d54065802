"""Show what a query would recall."""

from __future__ import annotations

from expcap.base.errors import UsageError
from expcap.cli.command import Call, Result, command, flag, option
from expcap.cli.views import terminal
from expcap.cli.views.terminal import dim, green
from expcap.recall import search as recall_search
from expcap.recall.search import NamedQuery, SearchResult


@command(
    option("query", "a task, an error or a few words", nargs="*", metavar="QUERY"),
    option("--batch", 'a file of {"id", "text"} lines, or - for standard input', metavar="FILE"),
    flag("--proposed", "under trusted_ref, search the lessons as this branch has them"),
)
def search(call: Call) -> Result:
    """JSON output has one line for each query."""
    args = call.args
    if bool(args.query) == bool(args.batch):
        raise UsageError("give either a QUERY or --batch FILE")
    if args.batch:
        queries = recall_search.read_batch(args.batch)
    else:
        queries = [NamedQuery(id="query", text=" ".join(args.query))]
    if args.proposed:
        call.store.try_proposed()
    answers = recall_search.search(call.store, [query.text for query in queries])
    for answer, query in zip(answers, queries):
        if not call.as_text:
            terminal.print_json({"id": query.id, **answer}, one_line=True)
        elif args.batch:
            terminal.say(f"{query.id}:\n{_as_text(answer)}")
        else:
            terminal.say(_as_text(answer))
    return Result()


def _as_text(answer: SearchResult) -> str:
    lines = []
    for lesson_id in dict.fromkeys(answer["delivered"] + answer["ranked"]):
        label = green("deliver") if lesson_id in answer["delivered"] else dim("similar")
        lines.append(f"{label}  {answer['titles'][lesson_id]}  {dim(lesson_id)}")
    if not lines:
        return "No lesson matches."
    if not answer["delivered"]:
        lines.append("Nothing would be delivered.")
    return "\n".join(lines)
