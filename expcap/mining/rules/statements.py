"""Read from one conversation what the person asked for and laid down, in their own words."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from expcap.base.record import Record
from expcap.mining.directives import is_order
from expcap.mining.discovery import Place
from expcap.mining.rules import norms
from expcap.mining.rules.corrections import Correction, find_corrections, own_words
from expcap.mining.rules.norms import FORBIDS, WORK, Force, force_of, gist, plainly
from expcap.model.step import Step
from expcap.shell.actions import actions
from expcap.text.strings import digest, one_line, sentences

MAX_RULE = 300
_TYPED = 600  # Characters. A longer message is a brief or a paste, where "never" is about that task.
_WRITTEN = 2000  # Up to this length a brief may still lay down how to work.
# Where a person's words end and a document begins: a heading, markup, a role for a model, or a line that announces it.
_DOCUMENT = r"(?im)^(?:#+ |<\w|\*\*|you are an? |your (?:task|job) )|\A.*(?<!remember)(?<!rules)[:：]\s*\n"
_LEADS_UP = r"(?i)(?:[,;:]| [-—–]| so) (?=(?:we|let'?s|always|never|please|don'?t|do not|use)\b)| (?=from now on \w)"
_WHAT_INSTEAD = r"(?im)^(.*\b(?:never|not|don'?t)\b.*[.!])\n(?=use |.*\binstead\b)"  # The next sentence belongs to it.
_ONLY_ASKS = r"(?i)[?？]$|^(?:can|could) you|^let'?s use"
_OUR_WAY = r"(?i)(?:re)?use our |we (?:do not|don't|only) (?!want|need|have|know|see|care)"
_ROUTINE = gist("commit push pr pull request merge create open new add write edit run fix test go take look")


class Statement(Record):
    place: Place
    text: str = ""
    force: Force = "request"
    template: str = ""  # A digest of a longer message, which a tool or a saved prompt may send many times.
    follows: str = ""  # For a habit: the routine step that it was asked for with.
    objects: bool = False  # It was said against what the agent had just done.
    commands: tuple[str, ...] = ()  # The command that it turned down.


def statements(steps: Sequence[Step], places: Sequence[Place]) -> list[Statement]:
    corrections = {id(correction.step): correction for correction in find_corrections(steps)}
    found: list[Statement] = []
    for step, place in zip(steps, places):
        if step.kind in ("prompt", "rejection") and not step.agent:
            text = own_words(typed_part(step.text)).replace("’", "'")
            said = [one_line(sentence) for sentence in sentences(text) if len(sentence) < MAX_RULE]
            blank = Statement(place=place, template=digest(re.sub(r"\d+", "", text)) if said[2:] else "")
            said = [part for part in said if len(text) <= _TYPED or _holds_beyond_a_brief(part, len(text))]
            found += (*_rules(said, blank, corrections.get(id(step))), *_requests(said, blank))
    return found


def typed_part(message: str) -> str:
    """Return a message up to where a pasted document begins."""
    return re.split(_DOCUMENT, message, maxsplit=1)[0]


def _holds_beyond_a_brief(sentence: str, length: int) -> bool:
    if re.search(norms.FROM_NOW, sentence.lower()):
        return True
    return length <= _WRITTEN and force_of(sentence) == "standing" and re.search(WORK, sentence) is not None


def _rules(said: list[str], blank: Statement, correction: Correction | None) -> Iterator[Statement]:
    for sentence in map(_without_lead_up, re.sub(_WHAT_INSTEAD, r"\1 ", "\n".join(said)).split("\n")):
        if (force := force_of(sentence)) != "request":
            rule = plainly(sentence)
            commands = _declined(rule, correction.about) if correction and correction.about else ()
            if not re.search(_ONLY_ASKS, sentence) and _states_a_practice(rule, objects=bool(correction)):
                force = "standing"
            yield blank.replace(text=rule, force=force, objects=bool(correction), commands=commands)


def _without_lead_up(sentence: str) -> str:
    """Drop the complaint before the rule, unless it says when the rule holds."""
    edge = re.search(_LEADS_UP, sentence)
    if not edge or re.match(r"(?i)(?:when|if|before|after|for|in|on)\b", plainly(sentence)):
        return sentence
    lead, rest = sentence[: edge.start()], sentence[edge.end() :]
    is_part = force_of(lead) != "request" or re.search(norms.FROM_NOW, f"{lead.lower()},")
    return sentence if is_part else _without_lead_up(rest)


def _states_a_practice(rule: str, *, objects: bool) -> bool:
    if objects and re.match(_OUR_WAY, rule):
        return True
    names_a_means = re.match(r"(?i)use |请?使?用", rule) and re.search(WORK, re.split(norms.CLAUSE_END, rule)[0])
    return bool(names_a_means) or _forbids_a_practice(rule)


def _forbids_a_practice(rule: str) -> bool:
    """Unlike "don't push" or "don't update the docs", which put off one step."""
    clause = re.split(norms.CLAUSE_END, rule)[0]
    is_generic = not re.search(r"(?i)^(?:\S+ ){1,3}(?:the|an?|my|your)\b", clause)
    is_practice = re.search(WORK + r"|\buse\b|要用", clause) and {word.lstrip("-") for word in gist(clause)} - _ROUTINE
    return bool(re.match(FORBIDS, rule) and is_generic and is_practice)


def _requests(said: list[str], blank: Statement) -> Iterator[Statement]:
    """Yield each order that is more than routine. One that rides on a routine step, as in "commit and…", is a habit."""
    follows = ""
    for clause in map(plainly, re.split(r"\n|, (?:and |then )?| and | then |，|并|並|然[后後]", "\n".join(said))):
        if re.search(r"(?i)\b(?:commit|push|pr|merge)\b|提交", clause) and gist(clause) <= _ROUTINE | {"提交"}:
            follows = re.sub(r"(?i) (?:this|it|that|to)\b.*", "", clause)
        elif is_order(clause) and not gist(clause) <= _ROUTINE and norms.stands_alone(clause):
            is_habit = follows and re.search(WORK, clause) and not re.match(FORBIDS, clause)
            yield blank.replace(text=clause, force="habit" if is_habit else "request", follows=follows)


def _declined(rule: str, about: Step) -> tuple[str, ...]:
    """Return the command that the agent had just run, as far as the rule turns it down by name."""
    wanted, *rest = re.split(norms.CONTRAST, rule.replace("`", ""), maxsplit=1)
    declined = f" {' '.join(re.findall(r'[^ ,;]*[^ ,;.]', ''.join(rest)))} "
    for action in actions(about.output if about.kind == "rejection" else about.text):
        for name in (" ".join(action.command.argv[:size]) for size in (4, 3, 2, 1)):
            is_whole = " " in name or declined.split()[:2] in ([name], ["use", name], [name, "here"])
            if f" {name} " in declined and is_whole and f" {name} " not in f" {wanted} ":
                return (name,)
    return ()
