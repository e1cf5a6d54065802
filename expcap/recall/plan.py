"""An activation as callers see it: each lesson with its provenance, and the plan for delivering it."""

from __future__ import annotations

from expcap.base.types import Json
from expcap.model.events import Activation
from expcap.recall.render import fit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from expcap.recall.policy import Choice

_MAX_STABLE_HINT = 400
_STABLE_KINDS = ("rule", "constraint", "preference", "decision_memory", "dont_repeat")


def describe(activation: Activation, choices: Sequence[Choice], context: str, references: Sequence[Json] = ()) -> Json:
    result = {
        "activation_id": activation.id,
        "route": activation.route,
        "reason": activation.reason,
        "selected_count": len(choices),
        "selected_assets": [_selected(choice) for choice in choices],
        "withheld": [
            {"asset_id": item.asset_id, "code": item.code, "reason": fit(item.reason, 80)}
            for item in activation.withheld[:3]
        ],
        "injection_plan": _plan(activation, choices, references),
        "rendered_context": context,
        "backend": activation.backend,
    }
    return {**result, "fallback": activation.fallback} if activation.fallback else result


def _selected(choice: Choice) -> Json:
    lesson, health = choice.lesson, choice.health
    return {
        "asset_id": lesson.id,
        "title": fit(lesson.title, 160),
        "knowledge_kind": lesson.kind,
        "route": choice.route,
        "source_provenance": {
            "authority": "unreviewed" if lesson.level == "candidate" else "approved",
            "level": lesson.level,
            "path": choice.location,
            "helped_count": health.helped_count,
            "harmed_count": health.harmed_count,
        },
        "match_evidence": [choice.match.evidence],
        "risk_flags": [risk.code for risk in choice.risks],
        "llm_use_guidance": _guidance(choice),
    }


def _guidance(choice: Choice) -> str:
    if choice.risks:
        return "Treat it as a lead, and confirm it before acting on it."
    if choice.lesson.kind in ("rule", "constraint"):
        return "Keep to it unless the user says otherwise."
    if choice.health.proven:
        return "It has helped before; use it if the situation matches."
    return "Use it if the situation matches."


def _is_stable(choice: Choice) -> bool:
    """Small, approved and the same for every task, so a host may cache it with its system prompt."""
    lesson = choice.lesson
    general = lesson.priority == "high" or (choice.health.proven and lesson.kind in _STABLE_KINDS)
    return general and not choice.risks and len(lesson.compact_hint) <= _MAX_STABLE_HINT


def _plan(activation: Activation, choices: Sequence[Choice], references: Sequence[Json]) -> Json:
    stable = [choice.lesson.id for choice in choices if _is_stable(choice)]
    runtime = [choice.lesson.id for choice in choices if not _is_stable(choice)]
    at_start = activation.trigger in ("task", "start", "prompt")
    return {
        "layers": {
            "task_start_runtime_injection": runtime if at_start else [],
            "system_prompt_injection": stable,
            "continuous_runtime_recall_injection": [] if at_start else runtime,
        },
        "channels": {"runtime_context": runtime, "system_prompt": stable, "reference_summary": list(references)},
    }
