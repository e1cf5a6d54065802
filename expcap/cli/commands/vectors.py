"""Fill the vector index, and see whether it is worth having."""

from __future__ import annotations

from expcap.base import clock
from expcap.base.types import Json
from expcap.cli.command import Call, Result, command, count, flag, repeated
from expcap.cli.views import terminal
from expcap.cli.views.terminal import bold, dim, green, yellow
from expcap.model.lesson import KINDS
from expcap.recall.query import MAX_TEXT
from expcap.recall.vectors.benchmark import Replay, Sample
from expcap.recall.vectors.index import VectorIndex
from expcap.store.vectors import state
from expcap.text.redact import sanitize
from expcap.text.strings import clip, one_line, plural

_INCLUDE_SHARED = flag("--include-shared", "also index the team's and organization's lessons")
_MOST_SHOWN = 10


@command(_INCLUDE_SHARED)
def sync_milvus(call: Call) -> Result:
    """It also turns Milvus on for this project. See docs/milvus.md."""
    store = call.store
    state.read(store)  # A state file that cannot be read should stop the work before it starts.
    with VectorIndex(store, store.lessons.index, call.args.include_shared) as session:
        vectors, location = session.embedder, session.location
        if vectors.fallback:
            store.warn(vectors.fallback)
        try:
            counts = session.sync(progress=lambda done, total: terminal.progress(f"Embedding {done:,} of {total:,}"))
        finally:
            terminal.progress("")
    cleared = {"failure": "", "hook_failure": "", "hook_failed_at": ""}
    state.update(store, synced_at=clock.now(), include_shared=call.args.include_shared, **cleared)
    if store.settings.retrieval_backend == "sqlite":
        store.warn("recall will not use these vectors while EXPCAP_RETRIEVAL_BACKEND is sqlite")
    data = {
        "backend": location.backend,
        "location": location.shown,
        "collection": location.collection,
        "embedding_provider": vectors.provider,
        "embedding_profile": vectors.profile,
        "fallback": vectors.fallback,
        **counts,
    }
    text = ", ".join(f"{number:,} {name}" for name, number in counts.items())
    return Result(data=data, text=f"Vectors: {text}.\n{dim(f'{vectors.profile} in {location.shown}')}")


@command(
    count("--sample-size", "how many past activations to replay", 20),
    count("--limit", "how many of the best lessons count as a hit, up to 10", 3),
    repeated("--query", "ask this instead of past activations", metavar="TEXT"),
    repeated("--expect-kind", "only a lesson of this kind is a hit", choices=KINDS, metavar="KIND"),
    _INCLUDE_SHARED,
)
def benchmark_milvus(call: Call) -> Result:
    """It syncs first, records no activation, and does not turn Milvus on."""
    store, args = call.store, call.args
    replay = Replay(store, args.limit, args.expect_kind)
    given = [Sample(query=sanitize(query, MAX_TEXT)) for query in args.query]
    include_shared = args.include_shared or state.read(store).include_shared
    report = replay.run(given or replay.past_activations(args.sample_size), include_shared)
    return Result(data=report, text=_report_text(report))


def _report_text(report: Json) -> str:
    lines = [f"{bold(report['backend'])} {dim(report['embedding_profile'])}"]
    if report["fallback"]:
        lines.append(yellow(f"Fallback: {report['fallback']}"))
    for sample in report["samples"][:_MOST_SHOWN]:
        verdict = {True: green("hit  "), False: yellow("miss "), None: ""}[sample["hit"]]
        lines += ["", verdict + clip(one_line(sample["query"]), 90)]
        lines += [f"  {item['score']:6.3f}  {item['asset_id']}" for item in sample["top_scores"]]
    if report["judged"]:
        milvus = "not measured" if report["hit_rate"] is None else f"{report['hit_rate']:.0%}"
        judged = plural(report["judged"], "sample")
        lines += ["", f"Hit rate over {judged}: Milvus {milvus}, FTS alone {report['fts_hit_rate']:.0%}."]
    elif report["samples"]:
        lines += ["", "Add --expect-kind for a hit rate."]
    else:
        lines.append("No activation has delivered a lesson yet; give --query to try one.")
    return "\n".join(lines)
