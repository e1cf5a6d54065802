"""What a lesson is for or against, read from its imperative sentences. Topics alone give no stance."""

from __future__ import annotations

import re
from functools import cache

from expcap.base.record import Record
from expcap.base.types import Literal
from expcap.model.lesson import Lesson, Trigger
from expcap.text.strings import one_line, sentences
from expcap.text.words import content_words

# "Never use npm" is absolute and "avoid npm" a preference. "Use pnpm" implies a stance against npm.
Strength = Literal["absolute", "preference", "implied"]
_MARK_OF_STRENGTH: dict[Strength, str] = {"absolute": "!", "preference": "", "implied": "="}
_STRENGTH_OF_MARK = {mark: strength for strength, mark in _MARK_OF_STRENGTH.items()}
_TURN = "@"  # Marks a word that turns a circumstance around, such as "before" or "unless".

_MAX_HINT = 600
_MAX_SENTENCES = 4
_MAX_SENTENCE = 400
_MAX_SUBJECT_WORDS = 5

# A project picks one of each, so to choose one is to turn down the others.
ALTERNATIVES = (
    "npm pnpm yarn bun",
    "pip poetry uv pipenv pdm conda",
    "maven gradle",
    "tabs spaces",
    "jest vitest mocha",
    "pytest unittest",
    "docker podman",
    "crlf lf",
    "single double",
)
_FILLER = "project repo repository codebase directly ever instead every time"
_TOOL_FILLER = "install package dependency manage manager command script run indent indentation add test"
_CHINESE_CUES = (
    ("而不是|而非", " instead of "),
    ("永远不要|绝不|不要|禁止|不得|切勿|不能|不可以|别(?=用|再)", " never "),
    ("总是|始终|必须|一律|务必|只(?=使?用)", " always "),
    ("使用|(?:^|(?<=[ ，]))用(?!户|例)", " use "),
)
_SPEAKER = r"^(?:(?:i|we|(?:the )?user|(?:the|this) (?:project|team|repo)) |我们?|用户(?=总是|始终|不要|使用))"
_NEGATIVE = r"never|do not|don['’]?t|must(?: not|n['’]t| never)|should(?: not|n['’]t| never)|avoid|stop(?= using)"
_CLAUSE = (
    rf"(?:(?:please|we|you|and|but|so) )*(?:(?P<no>{_NEGATIVE}|not(?= ))"
    r"|(?P<yes>(?:must |should )?(?:always|only)|must|should))?"
    r" ?(?P<verb>(?:use|using|prefer|run|running)\b)?(?: only)?(?P<rest>.*)"
)
# What comes before "must" or "should" says where the directive holds.
_CLAUSE_END = r"[,;:](?: |$)|[，；：]| (?=(?:must|should) )"
_EXPLANATION = r"\b(?:because|since|so that|as it|which)\b| \(| [-–—] "
_CIRCUMSTANCE = r"\b(?:for|in|inside|on|when|while|with|without|before|after|to|if|unless|as|at|from|under|during)\b"
_RATHER_THAN = r"\b(?:instead of|rather than|(?:and |but )?not|(?:and |but )?never|over)\b"
_ACTION_WITH_TOOL = rf"((?:always |{_NEGATIVE}) ?)?(\w[\w ]{{0,60}}?) (?:with|using|via) ([\w-]+(?:\.\w+)*)(.*)"


class Stance(Record):
    """A position on one subject. The subject and the circumstances are made of word stems."""

    subject: str
    is_for: bool
    strength: Strength
    circumstances: frozenset[str]

    def to_trigger(self) -> Trigger:
        """Encode it for the index. The pattern is + or -, the strength's mark, and then the circumstances."""
        side = "+" if self.is_for else "-"
        words = [side + _MARK_OF_STRENGTH[self.strength], *sorted(self.circumstances)]
        return Trigger(kind="stance", anchor=self.subject, pattern=" ".join(words))

    @classmethod
    def from_pattern(cls, pattern: str, subject: str = "") -> Stance:
        """Decode the pattern of a trigger, whose anchor is the subject."""
        sign, *circumstances = pattern.split()
        return cls(
            subject=subject,
            is_for=sign[0] == "+",
            strength=_STRENGTH_OF_MARK[sign[1:]],
            circumstances=frozenset(circumstances),
        )

    def opposes(self, other: Stance) -> bool:
        """Return whether the two disagree on one subject under the same circumstances."""
        if self.subject != other.subject or self.is_for == other.is_for:
            return False
        if any(word.startswith(_TURN) for word in self.circumstances ^ other.circumstances):
            return False
        if "implied" in (self.strength, other.strength):
            # Choosing a tool turns its rivals down only for the very same purpose.
            return self.circumstances == other.circumstances
        wider, narrower = sorted((self, other), key=lambda stance: len(stance.circumstances))
        if narrower.circumstances and not wider.circumstances:
            # A general preference may have exceptions; an absolute one may not.
            return wider.strength == "absolute"
        return wider.circumstances <= narrower.circumstances


def stances(lesson: Lesson) -> list[Trigger]:
    """Return the stances of the lesson's title and first sentences, encoded for the index."""
    found = _in_sentence(lesson.title, [])
    topic = []
    if not _has_choice(found) and not lesson.hint.startswith(lesson.title):
        topic = content_words(lesson.title)
    for sentence in sentences(lesson.hint[:_MAX_HINT])[:_MAX_SENTENCES]:
        found += _in_sentence(sentence, topic)
    return [stance.to_trigger() for stance in dict.fromkeys(found)]


def opposed(first_pattern: str, second_pattern: str) -> bool:
    """Return whether two encoded stances on one subject disagree."""
    return Stance.from_pattern(first_pattern).opposes(Stance.from_pattern(second_pattern))


def _has_choice(found: list[Stance]) -> bool:
    return any(stance.subject.startswith("use ") for stance in found)


def _in_sentence(sentence: str, topic: list[str]) -> list[Stance]:
    clauses = [one_line(part) for part in re.split(_CLAUSE_END, _as_imperative(sentence))]
    found: list[Stance] = []
    setting: list[str] = []
    for clause in clauses:
        directive = _directive(clause, is_alone=len(clauses) == 1)
        follows_choice = _has_choice(found)
        if not directive:
            if not found:
                setting += _circumstances(clause)
        elif directive["no"] != "not" or follows_choice:
            found += _in_directive(directive, setting, topic, follows_choice)
    return found


def _as_imperative(sentence: str) -> str:
    """Return the sentence in lower case with English cues, and without its speaker or its explanation."""
    text = sentence[:_MAX_SENTENCE].lower().replace("`", "").replace("*", "")
    # "This team prefers tabs" says what "Prefer tabs" says.
    text = re.sub(_SPEAKER, "", text)
    text = re.sub(r"^((?:always |never |only )?(?:use|prefer|avoid))s\b", r"\1", text)
    text = re.sub(r"^(always )?(?:disable|turn off)\b", lambda off: "never enable" if off[1] else "do not enable", text)
    if not text.isascii():
        for cue, english in _CHINESE_CUES:
            text = re.sub(cue, english, text)
    return re.split(_EXPLANATION, text)[0].strip()


def _directive(clause: str, *, is_alone: bool) -> re.Match[str] | None:
    """Match a clause that says what to do. Among other clauses, it needs a cue such as "never" or "use"."""
    if re.match(_CIRCUMSTANCE, clause):
        return None
    match = re.fullmatch(_CLAUSE, _as_choice(clause))
    if match and (is_alone or any(match.group("no", "yes", "verb"))):
        return match
    return None


def _as_choice(clause: str) -> str:
    """Turn "install with pnpm" into "use pnpm to install"."""
    match = re.fullmatch(_ACTION_WITH_TOOL, clause)
    if not match:
        return clause
    cue, action, tool, rest = match.groups("")
    if action.startswith("use") or not _alternatives_to(tool):
        return clause
    return f"{cue}use {tool}{rest.rstrip('.')} to {action}"


def _in_directive(directive: re.Match[str], setting: list[str], topic: list[str], follows_choice: bool) -> list[Stance]:
    is_for = not directive["no"]
    is_choice = _is_choice(directive, follows_choice)
    named = directive["rest"]
    declined = ""
    if is_choice and is_for:
        named, declined = _split_at(_RATHER_THAN, named)
    subject, own_circumstances = _subject(named)
    declined_subject, shared_circumstances = _subject(declined)
    circumstances = frozenset((*setting, *own_circumstances, *shared_circumstances))
    strength = _strength(directive, circumstances)
    tools = _alternatives_to(named) if is_choice else frozenset()
    if tools:
        circumstances -= _stems(_TOOL_FILLER)
    elif strength == "preference":
        circumstances = circumstances.union(topic)

    verb = ["use"] if is_choice else []
    found = [
        Stance(subject=" ".join(verb + words), is_for=side, strength=strength, circumstances=circumstances)
        for words, side in ((subject, is_for), (declined_subject, False))
        if 0 < len(words) <= _MAX_SUBJECT_WORDS
    ]
    # "Use npm ci" chooses npm, though only for that. "Never use npm install" says nothing of npm as a whole.
    if tools and is_for:
        purpose = circumstances.union(subject[1:]) - _stems(_TOOL_FILLER)
        found += [_on_tool(tool, subject[0], strength, purpose) for tool in sorted(tools)]
    return found


def _is_choice(directive: re.Match[str], follows_choice: bool) -> bool:
    """Return whether the directive is about using something."""
    if directive["verb"] or directive["no"] in ("avoid", "not"):
        return True
    # "Use npm, never pnpm" leaves its second verb out.
    return follows_choice and bool(directive["no"]) and len(content_words(directive["rest"])) == 1


def _strength(directive: re.Match[str], circumstances: frozenset[str]) -> Strength:
    negation = directive["no"] or ""
    if directive["yes"] or "never" in negation or (negation == "not" and not circumstances):
        return "absolute"
    return "preference"


def _on_tool(tool: str, chosen: str, strength: Strength, purpose: frozenset[str]) -> Stance:
    if tool == chosen:
        return Stance(subject=f"use {tool}", is_for=True, strength=strength, circumstances=purpose)
    return Stance(subject=f"use {tool}", is_for=False, strength="implied", circumstances=purpose)


def _alternatives_to(text: str) -> frozenset[str]:
    """Return the group of the tool that the text starts with, or nothing. `pip-audit` is not pip."""
    name = content_words(text.strip().partition(" ")[0])
    if len(name) == 1:
        for group in map(_stems, ALTERNATIVES):
            if name[0] in group:
                return group
    return frozenset()


def _split_at(pattern: str, text: str) -> tuple[str, str]:
    match = re.search(pattern, text)
    if not match:
        return text, ""
    return text[: match.start()], text[match.end() :]


def _subject(text: str) -> tuple[list[str], list[str]]:
    """Return the words of the subject, and those of the circumstances after it."""
    match = re.search(_CIRCUMSTANCE, text)
    cut = match.start() if match else len(text)
    return _telling_words(text[:cut]), _circumstances(text[cut:])


def _circumstances(text: str) -> list[str]:
    turns = [_TURN + word for word in re.findall(r"\b(?:before|after|without|unless)\b", text)]
    return turns + _telling_words(text)


def _telling_words(text: str) -> list[str]:
    filler = _stems(_FILLER)
    return [word for word in content_words(text) if word not in filler]


@cache  # Stemmed on first use, because hooks import this module.
def _stems(words: str) -> frozenset[str]:
    return frozenset(content_words(words))
