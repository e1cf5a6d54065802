"""Which ranked lessons are worth the agent's attention. Often none."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from expcap.recall.rank import Ranked

DELIVER = 0.4
CERTAIN = 0.7  # Below this a lesson goes out on the conservative route.


def admit(ranked: Sequence[Ranked]) -> list[Ranked]:
    return [item for item in ranked[:3] if item.confidence >= DELIVER and item.score >= 0.8 * ranked[0].score]
