"""Find a person's corrections in a conversation, and word the lasting ones as lessons, in that person's own words."""

from __future__ import annotations

import re
from itertools import takewhile

from expcap.base.record import Record
from expcap.capture.corrections.cues import is_correction, is_durable, is_objection
from expcap.capture.corrections.phrases import own_words
from expcap.capture.directives import is_order, present_tense
from expcap.capture.propose import MAX_TITLE, Draft, code
from expcap.model.lesson import Lesson, compose_body
from expcap.model.step import Step
from expcap.shell.actions import actions
from expcap.text.strings import clip, one_line, sentences
from expcap.text.words import content_words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

_MAX_RULE = 300
_NEARBY = 15
_OPENING = (
    r"(?i)^(?:(?:no|nope|wait|stop|really|again|hold on|wrong|sorry|ugh|thanks|nice|great|good"
    r"|不对|不對|不是|不行|错了|不)\s*[,.!?:;，。！：—-]+\s*"
    r"|(?:that|this|it)(?:'s| is) (?:not \w+|wrong)\s*[,.:;—-]+\s*"
    r"|(?:actually|hm+|oh|ok|okay|and|but|also|so|though|please|just|from now on|going forward|next time"
    r"|in (?:the )?future|i think)\b[\s,:]*|i (?:already )?(?:told you|said)(?: before)?[,:]? (?:to )?)+"
)
# Polite forms, and the order that each amounts to.
_PLAINLY = (
    (r"(?:(?:can|could|would) (?:we|you) (?:please )?)?not (?:to )?", "Do not "),
    (r"would you mind not (\w+?)ing\b", r"Avoid \1ing"),
    (r"(?:can|could|would|can'?t|couldn'?t|shouldn'?t) (?:we|you) (?:please |just |maybe )*", ""),
    (r"(?:we|you) (?:should|must)(?: not|n'?t) |i'd (?:rather|prefer) (?:you|we) (?:didn'?t|not) ", "Do not "),
    (r"(?:we|you) should be using ", "Use "),
    (r"let'?s (?=keep|stick)", ""),
    (r"let'?s not ", "Do not "),
    (r"i don'?t want (?:you |us )?to ", "Do not "),
    (r"(?:we|you) (?:should|must|need to|have to) |(?:remember|don'?t forget|you forgot) to ", ""),
    (r"remember(?: that|[,:]) |you didn'?t (?=run|add|update)", ""),
    (r"why (?:not|don'?t (?:we|you)) (?:just )?|i'd (?:rather|prefer) (?:you|we|to) ", ""),
    (r"(?:is there no|isn'?t there (?:already )?an?|don'?t we (?:already )?have an?) ", "Look for an existing "),
)
_FORBIDS = r"(?i)(?:we )?(?:never|do not|don'?t|stop|avoid)\b|不要|别|別|禁止"
_CONTRAST = r"(?i)instead of|rather than|\bnot\b|n't\b|never|avoid|stop|不|别"
_POINTS_BACK = r"(?i)\b(?:it|them|that|this|those|these|there)\b"
_CLEARS_UP = rf"{_POINTS_BACK}|^(?:delete|remove|revert|undo|fix|commit|push|update|try|look|check|tell)\b"
_VAGUE = set(content_words("use make sure remember instead rather thing stuff way like want need file code change one"))


class Correction(Record):
    step: Step
    about: Step | None = None  # What the agent had just done, or was about to do.
    after: tuple[Step, ...] = ()


def find_corrections(steps: Sequence[Step]) -> Iterator[Correction]:
    previous: Step | None = None
    acted: Step | None = None
    for at, step in enumerate(steps):
        if step.agent:
            continue
        if step.kind in ("prompt", "rejection") and step.text:
            unexplained = previous and previous.kind == "rejection" and previous.output and not previous.text
            just_refused = previous if unexplained else None
            refused = step if step.kind == "rejection" else just_refused
            asked = bool(previous and previous.kind == "reply" and previous.text.endswith(("?", "？")))
            if (previous or refused) and is_correction(step.text, refusing=bool(refused), answering=asked):
                after = tuple(steps[at + 1 : at + _NEARBY])
                yield Correction(step=step, about=refused or acted, after=after)
            acted = None
        elif step.kind in ("edit", "command"):
            acted = step
        if previous or step.kind != "prompt":  # Until the agent has done something, there is nothing to correct.
            previous = step


def draft(correction: Correction) -> Draft | None:
    """Nothing for a correction that ends with its task, or says too little to act on without the conversation."""
    text = own_words(correction.step.text).replace("’", "'")
    said = sentences(text)
    rules = {at: _plainly(_from_its_rule(sentence)) for at, sentence in enumerate(said) if is_durable(sentence)}
    usable = [at for at, rule in rules.items() if _stands_alone(rule)]
    if not usable or not is_durable(text):
        return None
    chosen = min(usable, key=lambda at: not is_objection(said[at]))
    rule = rules[chosen]
    reasons = list(filter(_explains, said[chosen + 1 : chosen + 3]))
    example = _as_followed(rule, correction.after)
    hint = " ".join(map(_as_sentence, (f"{rule}, as in {example}" if example else rule, *reasons)))
    lesson = Lesson(
        title=clip(rule, MAX_TITLE),
        hint=clip(hint, _MAX_RULE),
        body=compose_body(
            steps=[] if re.match(_FORBIDS, rule) else [_as_sentence(rule)],
            avoid=[_as_sentence(rule)] if re.match(_FORBIDS, rule) else [],
            evidence=f'{_occasion(correction.about)} said: "{clip(one_line(correction.step.text), _MAX_RULE)}"',
        ),
        kind="dont_repeat" if re.match(_FORBIDS, rule) else "preference",
        commands=_declined_commands(rule, correction.about),
    )
    key = " ".join(["correction", *content_words(re.sub(_CONTRAST, " contrast ", rule))])
    return Draft(lesson=lesson, origin="correction", key=key)


def _explains(sentence: str) -> bool:
    """A reason, a further rule, or what to do instead. A question, or an order to clear up this once, is none."""
    gives_order = is_order(_plainly(sentence))
    is_one_off = gives_order and not is_durable(sentence) and re.search(_CLEARS_UP, _plainly(sentence))
    return sentence[-1] not in "?？" and len(_specifics(sentence)) > (0 if gives_order else 1) and not is_one_off


def _declined_commands(rule: str, about: Step | None) -> tuple[str, ...]:
    """The command that the agent had just run, as far as the rule turns it down by name."""
    wanted, *rest = re.split(_CONTRAST, rule.replace("`", ""), maxsplit=1)
    declined = f" {' '.join(re.findall(r'[^ ,;]+', ''.join(rest)))} "
    if not about or about.paths:
        return ()
    line = about.output if about.kind == "rejection" else about.text
    for action in actions(line):
        for size in range(len(action.command.argv[:4]), 0, -1):
            name = " ".join(action.command.argv[:size])
            is_whole = size > 1 or declined.split()[:2] in ([name], ["use", name], [name, "here"])
            if f" {name} " in declined and is_whole and f" {name} " not in f" {wanted} ":
                return (name,)
    return ()


def _specifics(text: str) -> set[str]:
    return {word for word in content_words(text) if not word.isdigit()} - _VAGUE


def _stands_alone(rule: str) -> bool:
    """Unlike "don't do it that way", or a question that no polite form turned into an order."""
    is_question = re.match(r"(?i)(?:why|what|how|is|isn'?t|are|does|did|shouldn'?t|wouldn'?t)\b", rule)
    return (
        not is_question and len(content_words(rule)) > 1 and len(_specifics(rule)) > bool(re.search(_POINTS_BACK, rule))
    )


def _from_its_rule(sentence: str) -> str:
    """Without the complaint that leads up to the rule, if the rule can do without it."""
    for edge in re.finditer(r"(?i)(?:[,;:]| [-—–]) (?=(?:we|always|never|please|don'?t|do not|use)\b)", sentence):
        before, rest = sentence[: edge.start()], sentence[edge.end() :]
        sets_scope = re.match(r"(?i)(?:when|if|before|after|for|in|on)\b", _plainly(before))
        if not (sets_scope or is_durable(before) or re.search(_POINTS_BACK, rest)):
            return rest
    return sentence


def _plainly(sentence: str) -> str:
    rule = re.sub(_OPENING, "", one_line(sentence).lstrip("#>-* "))
    if hindsight := re.match(r"(?i)(you should(?: not|n'?t)?) have (\w+)", rule):
        verb = present_tense(hindsight[2])
        if not verb:
            return _capitalized(rule.rstrip(".?! "))
        rule = f"{hindsight[1]} {verb}{rule[hindsight.end() :]}"
    for polite, plain in _PLAINLY:
        if found := re.match(polite, rule, re.IGNORECASE):
            rule = found.expand(plain) + rule[found.end() :]
            break
    return _capitalized(re.sub(r"(?i),? please$", "", rule.rstrip(".?!。？！ ")))


def _capitalized(text: str) -> str:
    first = text.partition(" ")[0].replace("'", "")
    return text[:1].upper() + text[1:] if first.isalpha() and first.islower() else text


def _as_sentence(text: str) -> str:
    if text.endswith(tuple(".!?。！？:")):
        return _capitalized(text)
    return _capitalized(text) + ("." if text[-1:].isascii() else "。")


def _as_followed(rule: str, after: Sequence[Step]) -> str:
    """The first command or call that the agent wrote next and that names what the rule asks for."""
    wanted = _specifics(re.split(_CONTRAST, rule)[0]) - {"run", "test"}
    for step in takewhile(lambda step: step.kind not in ("prompt", "rejection"), after):
        for action in actions(step.text) if step.kind == "command" and step.status == "passed" else ():
            flags = [flag for flag in action.flags if wanted & _specifics(flag)]
            if not action.is_probe and (flags or wanted & _specifics(" ".join(action.name[:-1] or action.name))):
                return code(" ".join((*action.name, *flags)))
        for call in re.finditer(r"(?m)^\+[^\n#/]{0,200}?\b((\w{1,40})\.[\w.]{1,60})\(", step.diff):
            if wanted & _specifics(call[2]):
                return code(f"{call[1]}()")
    return ""


def _occasion(about: Step | None) -> str:
    if not about:
        return "The user"
    is_refusal = about.kind == "rejection"
    doing = (
        f"an edit to {about.paths[0]}" if about.paths else code(clip(about.output if is_refusal else about.text, 80))
    )
    return f"{'Refusing' if is_refusal else 'After'} {doing}, the user"
