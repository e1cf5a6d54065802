"""Find a person's corrections in a conversation, and word the lasting ones as lessons, in that person's own words."""

from __future__ import annotations

import re

from expcap.capture.actions import actions
from expcap.capture.advice import code
from expcap.capture.corrections import is_correction, is_durable, own_words
from expcap.capture.propose import Draft
from expcap.model.lesson import Lesson, compose_body
from expcap.model.record import Record
from expcap.model.step import Step
from expcap.model.text import clip, one_line, sentences
from expcap.model.words import content_words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

_MAX_TITLE = 100
_MAX_RULE = 300
_NEARBY = 15
_OPENING = (
    r"(?i)^(?:(?:no|nope|wait|stop|really|again|hold on|wrong|sorry|ugh|thanks|不对|不對|不是|不行|错了|不)\s*[,.!?:;，。！：—-]+\s*"
    r"|(?:actually|hm+|oh|ok|okay|and|but|also|so|please|just|from now on|going forward|next time|in future)\b[\s,:]*"
    r"|(?:that|this|it)(?:['’]s| is) (?:not \w+|wrong)\s*[,.:;—-]+\s*|i (?:already )?(?:told you|said)(?: before)?[,:]? (?:to )?)+"
)
# Polite forms, and the order that each amounts to.
_PLAINLY = (
    (r"(?:can|could|would|shouldn)(?:['’]?t|n['’]?t)? (?:we|you) (?:please |just |maybe )*not ", "Do not "),
    (r"(?:can|could|would|shouldn)(?:['’]?t|n['’]?t)? (?:we|you) (?:please |just |maybe )*", ""),
    (r"(?:we|you) (?:should|must)(?: not|n['’]?t) |i['’]d (?:rather|prefer) (?:you|we) (?:didn['’]?t|not) ", "Do not "),
    (r"(?:we|you) (?:should|must|need to|have to) |(?:remember|don['’]?t forget|you forgot) to ", ""),
    (r"why (?:not|don['’]?t (?:we|you)) (?:just )?|i['’]d (?:rather|prefer) (?:you|we|to) ", ""),
    (r"(?:is there no|isn['’]?t there (?:already )?an?|don['’]?t we (?:already )?have an?) ", "Look for an existing "),
    (r"you didn['’]?t (?=run|add|update)", ""),
)
_FORBIDS = r"(?i)\b(?:never|not|don['’]?t|stop|avoid)\b|不要|别|別|禁止"
_VAGUE = set(content_words("use make sure remember instead thing stuff way like want need file code change one look"))


class Correction(Record):
    step: Step
    about: Step | None = None  # What the agent had just done, or was about to do.
    after: tuple[Step, ...] = ()
    task: str = ""


def find_corrections(steps: Sequence[Step]) -> Iterator[Correction]:
    task = ""
    previous: Step | None = None
    acted: Step | None = None
    for at, step in enumerate(steps):
        if step.agent:
            continue
        if step.kind in ("prompt", "rejection") and step.text:
            silent = previous if previous and previous.kind == "rejection" and not previous.text else None
            refused = step if step.kind == "rejection" else silent if silent and silent.output else None
            asked = bool(previous and previous.kind == "reply" and previous.text.rstrip().endswith(("?", "？")))
            if (previous or refused) and is_correction(step.text, refusing=bool(refused), answering=asked):
                yield Correction(
                    step=step, about=refused or acted, after=tuple(steps[at + 1 : at + _NEARBY]), task=task
                )
            elif step.kind == "prompt" and len(step.text) > 20:
                task = step.text
            acted = None
        elif step.kind in ("edit", "command"):
            acted = step
        if previous or step.kind != "prompt":  # Until the agent has done something, there is nothing to correct.
            previous = step


def draft(correction: Correction) -> Draft | None:
    """Nothing for a correction that ends with its task, or says too little to act on without the conversation."""
    said = sentences(own_words(correction.step.text))
    first = next((at for at, sentence in enumerate(said) if is_durable(sentence) and _is_specific(sentence)), None)
    if first is None or not is_durable(correction.step.text):
        return None
    rule = _plainly(_from_its_rule(said[first]))
    more = [sentence for sentence in said[first + 1 : first + 3] if not sentence.endswith(("?", "？"))]
    title = clip(rule, _MAX_TITLE)
    followed = _as_followed(rule, correction.after)
    hint = clip(" ".join(_as_sentence(sentence) for sentence in (rule, *more)), _MAX_RULE)
    if len(set(content_words(hint)) - _VAGUE) < 3 and correction.task:
        hint += f' (Said of the task "{clip(one_line(correction.task), 80)}".)'
    lesson = Lesson(
        title=title,
        hint=f"{hint} For example, {followed}." if followed else hint,
        body=compose_body(
            goal=clip(one_line(correction.task), 160),
            steps=[f"Run {followed}."] if followed else [],
            evidence=f'{_occasion(correction.about)} said: "{clip(one_line(own_words(correction.step.text)), _MAX_RULE)}"',
        ),
        kind="dont_repeat"
        if re.match(r"(?i)(?:we )?(?:never|do not|don['’]?t|stop|avoid)\b|不要|别|禁止", rule)
        else "preference",
    )
    key = " ".join(["correction", *(["not"] if re.search(_FORBIDS, rule) else []), *content_words(rule)])
    return Draft(lesson=lesson, origin="correction", key=key)


def _is_specific(sentence: str) -> bool:
    return bool(set(content_words(_plainly(sentence))) - _VAGUE) and len(_plainly(sentence)) >= 8


def _from_its_rule(sentence: str) -> str:
    """Without the complaint that leads up to the rule, if the rule can stand alone."""
    for edge in re.finditer(r"(?i)(?:[,;:]| [-—–]) (?=(?:we|always|never|please|don['’]?t|do not|use)\b)", sentence):
        before, rest = sentence[: edge.start()], sentence[edge.end() :]
        sets_scope = re.match(r"(?i)(?:when|if|before|after|for|in|on)\b", _plainly(before))
        if not (sets_scope or is_durable(before) or re.search(r"(?i)\b(?:it|them|that|those|there)\b", rest)):
            return rest
    return sentence


def _plainly(sentence: str) -> str:
    rule = re.sub(_OPENING, "", one_line(sentence)).lstrip("#>-* ")
    for polite, plain in _PLAINLY:
        if found := re.match(polite, rule, re.IGNORECASE):
            rule = plain + rule[found.end() :]
            break
    return _capitalized(re.sub(r"(?i),? please$", "", rule.rstrip(".?!。？！ ")))


def _capitalized(text: str) -> str:
    return text[:1].upper() + text[1:] if text.partition(" ")[0].replace("'", "").isalpha() else text


def _as_sentence(text: str) -> str:
    stop = "" if text.endswith((*".!?。！？:",)) else "." if text[-1:].isascii() else "。"
    return _capitalized(text) + stop


def _as_followed(rule: str, after: Sequence[Step]) -> str:
    """The first command that the agent ran next and that names what the rule asks for."""
    wanted = (
        set(content_words(re.split(r"(?i)instead of|rather than|\bnot\b|n['’]t\b|never|不", rule)[0]))
        - _VAGUE
        - {"run"}
    )
    for step in after:
        if step.kind == "prompt":
            break
        for action in actions(step.text) if step.kind == "command" and step.status == "passed" else ():
            flags = [flag for flag in action.flags if wanted.intersection(content_words(flag))]
            if not action.is_probe and (
                flags or wanted.intersection(content_words(" ".join((*action.runner, *action.head))))
            ):
                return code(" ".join((*action.runner, *action.head, *flags)))
    return ""


def _occasion(about: Step | None) -> str:
    if not about:
        return "The user"
    doing = (
        f"an edit to {about.paths[0]}"
        if about.paths
        else code(clip(about.output if about.kind == "rejection" else about.text, 80))
    )
    return f"Refusing {doing}, the user" if about.kind == "rejection" else f"After {doing}, the user"
