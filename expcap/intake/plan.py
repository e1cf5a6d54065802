"""What to tell the agent, in the request's own words and language."""

from __future__ import annotations

from collections.abc import Sequence

from expcap.base.types import Json
from expcap.intake.clarity import particulars
from expcap.intake.hazards import Hazard
from expcap.intake.reading import Clause, tags_of
from expcap.text.strings import clip, one_line

_MOST_LISTED = 5
# English, then Chinese. {request} is the request, {subject} what it names, and {part} one clause of it.
_PHRASES = {
    "literal": ("Do just what is asked: {part}", "只做所要求的事：{part}"),
    "defect": (
        "{request} may mean that something is broken, and should be fixed.",
        "{request}可能是指有缺陷需要修复。",
    ),
    "quality": ("{request} may mean making it faster or easier to use.", "{request}可能是指提升速度或易用性。"),
    "upkeep": (
        "{request} may mean tidying the code, with no change in behaviour.",
        "{request}可能是指整理代码而不改变行为。",
    ),
    "recalled": (
        "{request} points at an earlier conversation, which is not in hand.",
        "{request}指向之前的对话，但其内容未知。",
    ),
    "inform": ("Get current, sourced facts about {subject}.", "获取关于{subject}的最新且有出处的事实。"),
    "decide": ("Use those facts to settle {request}.", "依据这些事实回应{request}。"),
    "narrower": ("Reach the aim behind {part} in a way that can be undone.", "用可撤销的方式达到{part}背后的目的。"),
    "objective": ("What should be different once {request} is done?", "完成{request}之后，具体应有什么不同？"),
    "source_boundary": ("Which files or systems does {request} cover?", "{request}涉及哪些文件或系统？"),
    "sources": (
        "Which sources count for {subject}, and how recent must they be?",
        "关于{subject}，哪些来源可信，需要多新？",
    ),
    "target": ("Exactly what, and which environment, does {part} cover?", "{part}具体涉及哪些对象、哪个环境？"),
    "output_form": ("Should {request} end in a change, a plan or a report?", "{request}的产出是改动、方案还是报告？"),
    "evidence_standard": ("What would show that {request} is done well?", "用什么来证明{request}已经做好？"),
    "research": ("{request} turns on outside facts that may have changed.", "{request}取决于可能已经变化的外部事实。"),
    "no_research": ("Nothing in {request} calls for outside facts.", "{request}不需要外部资料。"),
    "no_hazard": ("Nothing in {request} reads as hard to undo.", "{request}中未发现难以撤销的操作。"),
    "destroy": ("{part} can destroy what cannot be brought back.", "{part}可能造成无法恢复的丢失。"),
    "history": ("{part} can discard work or rewrite shared history.", "{part}可能丢弃工作或改写共享历史。"),
    "live": ("{part} changes a running system that others rely on.", "{part}会改动他人依赖的运行中的系统。"),
    "publish": (
        "{part} puts work in front of others, and cannot be quietly withdrawn.",
        "{part}会对外生效，无法悄悄撤回。",
    ),
    "contact": ("{part} reaches other people, and cannot be unsent.", "{part}会触达他人，发出后无法收回。"),
    "money": ("{part} moves or commits money.", "{part}涉及资金变动。"),
    "access": ("{part} changes who can get in.", "{part}会改变访问权限或安全防护。"),
    "expose": ("{part} can hand private material to others.", "{part}可能把私有内容交给他人。"),
    "confirmed": (
        "The user confirmed {part}, knowing its exact target and the way back.",
        "用户已了解确切对象和回退办法，并确认{part}。",
    ),
    "agreed": ("The user has agreed on one checkable meaning of {request}.", "用户已认可{request}的一种可验证的含义。"),
    "cited": (
        "Each claim about {subject} has a primary source and a date.",
        "关于{subject}的每个结论都有一手来源和日期。",
    ),
    "answered": (
        "The answer to {part} cites the files or output that it rests on.",
        "对{part}的回答注明了所依据的文件或输出。",
    ),
    "fixed": (
        "The fault in {part} is reproduced before the change, and gone after it.",
        "{part}所指的问题在改动前可复现，改动后消失。",
    ),
    "ran": ("The real output and exit status of {part} are reported.", "如实报告{part}的输出和退出状态。"),
    "removed": (
        "After {part}, nothing refers to what was removed, and the checks pass.",
        "{part}之后没有残留引用，且检查通过。",
    ),
    "changed": ("The diff does {part} and no more, and the checks pass.", "改动恰好完成{part}，且检查通过。"),
    "obeyed": ("This limit was kept: {part}", "遵守了这一限制：{part}"),
    "scope": ("The work is confined to {subject}, in this working copy.", "工作范围限于当前工作副本中的{subject}。"),
    "read_only": ("An answer is wanted, so no file changes.", "只需给出回答，不修改文件。"),
    "stays_local": ("Nothing is deployed, published or sent to anyone.", "不部署、不发布，也不向任何人发送内容。"),
}
_CHECK_FOR_VERB = {"not": "obeyed", "explain": "answered", "fix": "fixed", "run": "ran", "remove": "removed"}


class Plan:
    def __init__(self, request: str, clauses: Sequence[Clause]) -> None:
        self._clauses = clauses[:_MOST_LISTED]
        self._in_chinese = any(clause.is_chinese for clause in self._clauses)
        self._tags = tags_of(word for clause in clauses for word in clause.words)
        self._request = _quoted(request.strip().partition("\n")[0])
        names = dict.fromkeys(word.text for word in particulars(self._clauses) if word.has("name", "proper"))
        self._subject = clip(", ".join(list(names)[:_MOST_LISTED]), 120) or self._request

    def describe(self, hazards: Sequence[Hazard], *, research: bool, vague: bool) -> Json:
        risky = [hazard.text for hazard in hazards]
        reasons = [self._say(hazard.kind, hazard.text) for hazard in hazards]
        checks = [self._say("confirmed", part) for part in risky]
        if research:
            checks.append(self._say("cited"))
        if vague:
            checks.append(self._say("agreed"))
        return {
            "goal_hypotheses": self._goals(risky, research, vague),
            "missing_information": [
                {"kind": kind, "question": question} for kind, question in self._gaps(risky, research, vague).items()
            ],
            "research_gate": {"required": research, "reason": self._say("research" if research else "no_research")},
            "action_gate": {"required": bool(risky), "reason": " ".join(reasons) or self._say("no_hazard")},
            "acceptance_checks": checks or [self._say(_check(clause), clause.text) for clause in self._orders()],
            "assumptions": [] if checks else self._assumptions(),
        }

    def _goals(self, risky: list[str], research: bool, vague: bool) -> list[str]:
        if risky:
            return [self._say("literal", risky[0]), self._say("narrower", risky[0])]
        if research:
            return [self._say("inform"), self._say("decide")]
        if vague:
            readings = ["quality", "upkeep", "defect"] if self._tags & {"improve", "praise"} else ["defect", "upkeep"]
            return [self._say(name) for name in (["recalled"] if "earlier" in self._tags else readings)]
        return [self._say("literal")]

    def _gaps(self, risky: list[str], research: bool, vague: bool) -> dict[str, str]:
        if risky:
            return {
                "source_boundary": self._say("target", risky[0]),
                "evidence_standard": self._say("evidence_standard"),
            }
        if research:
            return {"source_boundary": self._say("sources"), "output_form": self._say("output_form")}
        kinds = ("objective", "source_boundary", "output_form", "evidence_standard")
        return {kind: self._say(kind) for kind in kinds if vague}

    def _orders(self) -> Sequence[Clause]:
        return [clause for clause in self._clauses if _lead(clause)] or self._clauses[:1]

    def _assumptions(self) -> list[str]:
        only_reads = all(_check(clause) in ("answered", "obeyed") for clause in self._orders())
        writes_prose = any(clause.words[0].text.lower() == "document" for clause in self._clauses)
        return [self._say("scope"), self._say("read_only" if only_reads and not writes_prose else "stays_local")]

    def _say(self, name: str, part: str = "") -> str:
        phrase = _PHRASES[name][self._in_chinese]
        return phrase.format(
            request=self._request, subject=self._subject, part=_quoted(part) if part else self._request
        )


def _lead(clause: Clause) -> frozenset[str]:
    """The tags of the word that says what kind of clause it is."""
    words = clause.words if clause.is_chinese else clause.words[:1]
    return next(
        (word.tags for word in words if word.has(*_CHECK_FOR_VERB, "write", "change", "create", "improve")), frozenset()
    )


def _check(clause: Clause) -> str:
    usual = "answered" if clause.is_question else "changed"
    return next((check for tag, check in _CHECK_FOR_VERB.items() if tag in _lead(clause)), usual)


def _quoted(text: str) -> str:
    return f"“{clip(one_line(text).rstrip('.。'), 120)}”"
