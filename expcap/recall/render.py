"""What recall hands over: the text for the agent, within a budget, and the same activation as JSON."""

from __future__ import annotations

from expcap.base.types import Literal, TypedDict
from expcap.model.lesson import DETAILS
from expcap.text import frame
from expcap.text.strings import CUT, plural, printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from expcap.model.events import Activation, DeliveredLevel, Route
    from expcap.model.lesson import Kind
    from expcap.recall.pointers import DocPointer
    from expcap.recall.policy import Choice, Reminder

BRIEF_HEADING = "Approved lessons of this project:"
_PREAMBLE = "Lessons from earlier work, offered as advice. Check that each fits; the user's request comes first."
_DOCS_HEADING = "The project's docs may answer this:"
_MOST_WITHHELD = 3
_STABLE_KINDS = ("rule", "constraint", "preference", "decision_memory", "dont_repeat")
_MAX_STABLE_HINT = 400
# In bytes.
_LEAST_EXPANSION = 60
_MAX_TITLE = 160
_MAX_REASON = 80


class SourceProvenance(TypedDict):
    authority: Literal["approved", "unreviewed"]
    level: DeliveredLevel
    path: str
    helped_count: int
    harmed_count: int


class SelectedLesson(TypedDict):
    asset_id: str
    title: str
    knowledge_kind: Kind
    route: Route
    source_provenance: SourceProvenance
    match_evidence: list[str]
    risk_flags: list[str]
    llm_use_guidance: str


class WithheldLesson(TypedDict):
    asset_id: str
    code: str
    reason: str


class BriefLine(TypedDict):
    asset_id: str
    text: str


class InjectionLayers(TypedDict):
    task_start_runtime_injection: list[str]
    system_prompt_injection: list[str]
    continuous_runtime_recall_injection: list[str]


class InjectionChannels(TypedDict):
    runtime_context: list[str]
    system_prompt: list[str]
    reference_summary: list[DocPointer]


class InjectionPlan(TypedDict):
    layers: InjectionLayers
    channels: InjectionChannels


class _MaybeFallback(TypedDict, total=False):
    fallback: str


class RecallResult(_MaybeFallback):
    """The keys that every answer of recall has, whether or not it was recorded."""

    route: Route
    reason: str
    selected_count: int
    selected_assets: list[SelectedLesson]
    brief: list[BriefLine]
    withheld: list[WithheldLesson]
    injection_plan: InjectionPlan
    rendered_context: str
    backend: str


class ActivationResult(RecallResult):
    activation_id: str


def render(
    choices: Sequence[Choice], budget: int, pointers: Sequence[str] = (), reminders: Sequence[Reminder] = ()
) -> str:
    """Return the text for the agent. The budget goes to hints first, then to detail, then to pointers.

    It counts UTF-8 bytes, as the strictest host does.
    """
    brief = "\n- ".join([BRIEF_HEADING, *(reminder.text for reminder in reminders)]) if reminders else ""
    if not choices:
        return _without_lessons(brief, pointers, budget)
    brief = brief and f"\n{brief}"
    room = budget - _size(frame.wrap(_PREAMBLE + brief))
    entries = _entries(choices, room)
    room -= sum(map(_size, entries))

    body = ""
    for choice, entry in zip(choices, entries):
        detail = _detail(choice, room)
        room -= _size(detail)
        body += entry + detail

    if pointers:
        see_also = f"\nSee also: {frame.quote('; '.join(pointers))}"
        if _size(see_also) <= room:
            body += see_also
    return frame.wrap(_PREAMBLE + body + brief)


def fit(text: str, size: int) -> str:
    """Cut a text to at most `size` bytes, with a mark if any is missing."""
    if _size(text) <= size:
        return text
    return text.encode()[: max(0, size - len(CUT))].decode(errors="ignore").rstrip() + CUT


def describe(
    activation: Activation,
    choices: Sequence[Choice],
    context: str,
    pointers: Sequence[DocPointer] = (),
    reminders: Sequence[Reminder] = (),
) -> ActivationResult:
    """Return an activation as callers see it: each lesson with its provenance, and the plan for delivering it."""
    result: ActivationResult = {
        "activation_id": activation.id,
        "route": activation.route,
        "reason": activation.reason,
        "selected_count": len(choices),
        "selected_assets": [_selected(choice) for choice in choices],
        "brief": [{"asset_id": reminder.asset_id, "text": reminder.text} for reminder in reminders],
        "withheld": [
            {"asset_id": item.asset_id, "code": item.code, "reason": fit(item.reason, _MAX_REASON)}
            for item in activation.withheld[:_MOST_WITHHELD]
        ],
        "injection_plan": _plan(activation, choices, pointers),
        "rendered_context": context,
        "backend": activation.backend,
    }
    if activation.fallback:
        result["fallback"] = activation.fallback
    return result


def _without_lessons(brief: str, pointers: Sequence[str], budget: int) -> str:
    """Return the brief, and as many pointers as there is room for."""
    parts = [brief] if brief else []
    for count in range(len(pointers), 0, -1):
        docs = "\n- ".join([_DOCS_HEADING, *map(frame.quote, pointers[:count])])
        text = frame.wrap("\n".join([*parts, docs]))
        if _size(text) <= budget:
            return text
    return frame.wrap(brief) if brief else ""


def _entries(choices: Sequence[Choice], room: int) -> list[str]:
    """Share the room out among the hints. The shortest goes first, and leaves what it does not need to the others."""
    shortest_first = sorted(enumerate(choices), key=lambda numbered: _size(numbered[1].lesson.compact_hint))
    entries: dict[int, str] = {}
    for number, choice in shortest_first:
        waiting = len(choices) - len(entries)
        entries[number] = _entry(choice, room // waiting)
        room -= _size(entries[number])
    return [entries[number] for number in range(len(choices))]


def _entry(choice: Choice, room: int) -> str:
    lesson = choice.lesson
    notes = []
    if choice.risks:
        notes.append(f"Caution: {', '.join(risk.reason for risk in choice.risks)}.")
    if lesson.applies_when:
        notes.append(f"Only when: {'; '.join(lesson.applies_when)}.")
    notes.append(f"Source: {_source(choice)} [{lesson.id}].")
    notes.append(f"Why: {choice.match.evidence}.")
    note = fit(f"\n  {frame.quote(' '.join(notes))}", room // 2)
    return fit(f"\n- {frame.quote(lesson.compact_hint)}", room - _size(note)) + note


def _source(choice: Choice) -> str:
    if not choice.reviewed:
        source = "unreviewed candidate"
    elif choice.level == "personal":
        source = "personal note"
    else:
        source = f"approved {choice.level} {choice.lesson.kind}"
    if choice.health.helped_count:
        source += f", helped {plural(choice.health.helped_count, 'time')}"
    return source


def _detail(choice: Choice, room: int) -> str:
    """Return as much of a proven lesson's Goal, Steps and Avoid as fits."""
    if not choice.expands:
        return ""
    detail = ""
    for label in DETAILS:
        left = room - _size(detail)
        if left < _LEAST_EXPANSION:
            break
        if items := choice.lesson.section(label.lower()):
            detail += fit(f"\n  {label}: {frame.quote(' | '.join(items))}", left)
    return detail


def _size(text: str) -> int:
    return len(text.encode())


def _selected(choice: Choice) -> SelectedLesson:
    return {
        "asset_id": choice.lesson.id,
        "title": fit(printable(choice.lesson.title), _MAX_TITLE),
        "knowledge_kind": choice.lesson.kind,
        "route": choice.route,
        "source_provenance": {
            "authority": "approved" if choice.reviewed else "unreviewed",
            "level": choice.level,
            "path": choice.location,
            "helped_count": choice.health.helped_count,
            "harmed_count": choice.health.harmed_count,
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


def _plan(activation: Activation, choices: Sequence[Choice], pointers: Sequence[DocPointer]) -> InjectionPlan:
    stable = [choice.lesson.id for choice in choices if _is_stable(choice)]
    runtime = [choice.lesson.id for choice in choices if not _is_stable(choice)]
    at_start = activation.trigger in ("task", "start", "prompt")
    return {
        "layers": {
            "task_start_runtime_injection": runtime if at_start else [],
            "system_prompt_injection": stable,
            "continuous_runtime_recall_injection": [] if at_start else runtime,
        },
        "channels": {"runtime_context": runtime, "system_prompt": stable, "reference_summary": list(pointers)},
    }


def _is_stable(choice: Choice) -> bool:
    """Return whether it is small, approved and the same for every task, so a host may cache it in its system prompt."""
    lesson = choice.lesson
    is_general = lesson.priority == "high" or (choice.health.proven and lesson.kind in _STABLE_KINDS)
    return is_general and not choice.risks and len(lesson.compact_hint) <= _MAX_STABLE_HINT
