"""Fill the vector index, and see whether it is worth having."""

from __future__ import annotations

from expcap.cli.command import Call, Result, command, count, flag, repeated
from expcap.cli.views import terminal
from expcap.cli.views import vectors as views
from expcap.model.lesson import KINDS
from expcap.recall.vectors import benchmark
from expcap.recall.vectors.sync import sync

_INCLUDE_SHARED = flag("--include-shared", "also index the team's and organization's lessons")


@command(_INCLUDE_SHARED)
def sync_milvus(call: Call) -> Result:
    """It also turns Milvus on for this project. See docs/milvus.md."""
    try:
        result = sync(call.store, include_shared=call.args.include_shared, progress=views.show_progress)
    finally:
        terminal.progress("")
    return Result(data=result, text=views.synced(result))


@command(
    count("--sample-size", "how many past activations to replay", 20),
    count("--limit", "how many of the best lessons count as a hit, up to 10", 3),
    repeated("--query", "ask this instead of past activations", metavar="TEXT"),
    repeated("--expect-kind", "only a lesson of this kind is a hit", choices=KINDS, metavar="KIND"),
    _INCLUDE_SHARED,
)
def benchmark_milvus(call: Call) -> Result:
    """It syncs first, records no activation, and does not turn Milvus on."""
    args = call.args
    report = benchmark.run(
        call.store,
        args.query,
        sample_size=args.sample_size,
        limit=args.limit,
        kinds=args.expect_kind,
        include_shared=args.include_shared,
    )
    return Result(data=report, text=views.benchmarked(report))
