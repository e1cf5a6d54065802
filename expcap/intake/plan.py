"""What to tell the agent, in the request's own words and language."""

from __future__ import annotations

from collections.abc import Sequence

from expcap.base.types import Json
from expcap.intake.reading import Clause, is_chinese
from expcap.intake.risk import Risk
from expcap.text.strings import clip, one_line

_MOST_LISTED = 5
# English, then Chinese. {} is the request, or one clause of it.
_PHRASES = {
    "literal": ("Do just what is asked: {}", "只做所要求的事：{}"),
    "reversible": ("Reach the aim behind {} in a way that can be undone.", "用可撤销的方式达到{}背后的目的。"),
    "inform": ("Settle {} with current, sourced facts.", "依据最新且有出处的事实回应{}。"),
    "defect": ("{} may mean that something is broken.", "{}可能是指有缺陷需要修复。"),
    "quality": ("{} may mean making it faster or easier to use.", "{}可能是指提升速度或易用性。"),
    "upkeep": ("{} may mean tidying code, with no change in behaviour.", "{}可能是指整理代码而不改变行为。"),
    "objective": ("What should be different once {} is done?", "完成{}之后，具体应有什么不同？"),
    "source_boundary": ("Which files, systems or sources does {} cover?", "{}涉及哪些文件、系统或资料来源？"),
    "output_form": ("Should {} end in a change, a plan or a report?", "{}的产出是改动、方案还是报告？"),
    "evidence_standard": ("What would show that {} is done well?", "用什么来证明{}已经做好？"),
    "research": ("{} turns on outside facts that may have changed.", "{}取决于可能已经变化的外部事实。"),
    "no_research": ("Nothing in {} calls for outside facts.", "{}不需要外部资料。"),
    "no_risk": ("Nothing in {} reads as hard to undo.", "{}中未发现难以撤销的操作。"),
    "loss": ("{} can destroy what cannot be brought back.", "{}可能造成无法恢复的丢失。"),
    "money": ("{} moves or commits money.", "{}涉及资金变动。"),
    "access": ("{} changes who can get in.", "{}会改变访问权限或安全防护。"),
    "reach": ("{} reaches other people, and cannot be taken back.", "{}会触达他人，且无法收回。"),
    "shared": ("{} changes something that others may rely on.", "{}会改动他人可能依赖的东西。"),
    "confirmed": (
        "The user confirmed {}, knowing its target and the way back.",
        "用户已了解对象和回退办法，并确认{}。",
    ),
    "cited": ("Each claim made for {} has a primary source and a date.", "关于{}的每个结论都有一手来源和日期。"),
    "agreed": ("The user has agreed on one checkable meaning of {}.", "用户已认可{}的一种可验证的含义。"),
    "answered": ("The answer to {} cites the files or output behind it.", "对{}的回答注明了所依据的文件或输出。"),
    "ran": ("The real output and exit status of {} are reported.", "如实报告{}的输出和退出状态。"),
    "changed": ("The diff does {} and no more, and the checks pass.", "改动恰好完成{}，且检查通过。"),
    "obeyed": ("This limit was kept: {}", "遵守了这一限制：{}"),
    "scope": ("The work is confined to what {} names.", "工作范围限于{}所指的内容。"),
    "nothing_else": ("Nothing else is deployed, published or sent.", "除此之外不部署、不发布，也不发送任何内容。"),
}


class Plan:
    def __init__(self, request: str, clauses: Sequence[Clause]) -> None:
        self._request = request.strip().partition("\n")[0]
        self._asked = [clause for clause in clauses if clause.mood not in ("statement", "pasted")][:_MOST_LISTED]
        self._in_chinese = any(is_chinese(clause.words) for clause in self._asked or clauses[:1])

    def describe(self, risks: Sequence[Risk], *, research: bool, fuzzy: bool) -> Json:
        risks = risks[:_MOST_LISTED]
        subject = risks[0].text if risks else ""
        checks = [self._say("confirmed", risk.text) for risk in risks]
        gaps, assumptions = [], []
        if risks:
            goals, gaps = ["literal", "reversible"], ["source_boundary", "evidence_standard"]
        elif research:
            goals, gaps = ["inform"], ["source_boundary", "output_form"]
            checks = [self._say("cited")]
        elif fuzzy:
            goals = ["quality", "upkeep", "defect"]
            gaps = ["objective", "source_boundary", "output_form", "evidence_standard"]
            checks = [self._say("agreed")]
        else:
            goals, assumptions = ["literal"], ["scope", "nothing_else"]
            checks = [self._say(_check(clause), clause.text) for clause in self._asked] or [self._say("answered")]
        reasons = " ".join(self._say(risk.harm, risk.text) for risk in risks)
        return {
            "goal_hypotheses": [self._say(goal, subject) for goal in goals],
            "missing_information": [{"kind": kind, "question": self._say(kind, subject)} for kind in gaps],
            "research_gate": {"required": research, "reason": self._say("research" if research else "no_research")},
            "action_gate": {"required": bool(risks), "reason": reasons or self._say("no_risk")},
            "acceptance_checks": checks,
            "assumptions": [self._say(assumption) for assumption in assumptions],
        }

    def _say(self, phrase: str, part: str = "") -> str:
        quoted = clip(one_line(part or self._request).rstrip(".。"), 120)
        return _PHRASES[phrase][self._in_chinese].format(f"“{quoted}”")


def _check(clause: Clause) -> str:
    if clause.mood == "prohibition":
        return "obeyed"
    if not clause.verb or clause.verb.has("look"):
        return "answered"
    return "ran" if clause.verb.has("run") else "changed"
