"""What `sync-milvus` and `benchmark-milvus` say to a person."""

from __future__ import annotations

from expcap.cli.views import terminal
from expcap.cli.views.terminal import bold, dim, green, yellow
from expcap.recall.vectors.benchmark import BenchmarkReport, SampleResult
from expcap.recall.vectors.sync import VectorSyncResult
from expcap.text.strings import clip, one_line, plural

_MOST_SAMPLES = 10
_MAX_QUERY = 90


def show_progress(done: int, total: int) -> None:
    terminal.progress(f"Embedding {done:,} of {total:,}")


def synced(result: VectorSyncResult) -> str:
    counts = f"{result['added']:,} added, {result['pruned']:,} pruned, {result['unchanged']:,} unchanged"
    place = f"{result['embedding_profile']} in {result['location']}"
    return f"Vectors: {counts}.\n{dim(place)}"


def benchmarked(report: BenchmarkReport) -> str:
    lines = [f"{bold(report['backend'])} {dim(report['embedding_profile'])}"]
    if report["fallback"]:
        lines.append(yellow(f"Fallback: {report['fallback']}"))
    for sample in report["samples"][:_MOST_SAMPLES]:
        lines += ["", *_sample(sample)]
    if report["judged"]:
        milvus = "not measured" if report["hit_rate"] is None else f"{report['hit_rate']:.0%}"
        judged = plural(report["judged"], "sample")
        lines += ["", f"Hit rate over {judged}: Milvus {milvus}, FTS alone {report['fts_hit_rate']:.0%}."]
    elif report["samples"]:
        lines += ["", "Add --expect-kind for a hit rate."]
    else:
        lines.append("No activation has delivered a lesson yet; give --query to try one.")
    return "\n".join(lines)


def _sample(sample: SampleResult) -> list[str]:
    verdict = {True: green("hit  "), False: yellow("miss "), None: ""}[sample["hit"]]
    scores = [f"  {item['score']:6.3f}  {item.get('pointer', item['asset_id'])}" for item in sample["top_scores"]]
    return [verdict + clip(one_line(sample["query"]), _MAX_QUERY), *scores]
