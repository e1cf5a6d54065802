"""What a lesson is for or against, read from its imperative sentences. Topics alone give no stance."""

from __future__ import annotations

import re

from expcap.model.lesson import Lesson, Trigger
from expcap.text.strings import sentences
from expcap.text.words import content_words

# A project picks one of each, so to choose one is to turn down the others.
_ALTERNATIVES = [
    set(content_words(names))
    for names in (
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
]
_FILLER = set(content_words("project repo repository codebase directly ever instead every time"))
_TOOL_FILLER = set(
    content_words("install package dependency manage manager command script run indent indentation add test")
)
_CHINESE_CUES = (
    ("而不是|而非", " instead of "),
    ("永远不要|绝不|不要|禁止|不得|切勿|不能|不可以|别(?=用|再)", " never "),
    ("总是|始终|必须|一律|务必|只(?=使?用)", " always "),
    ("使用|(?:^|(?<=[ ，]))用(?!户|例)", " use "),
)
# "This team prefers tabs" says what "Prefer tabs" says.
_SPEAKER = r"^(?:(?:i|we|(?:the )?user|(?:the|this) (?:project|team|repo)) |我们?|用户(?=总是|始终|不要|使用))"
_NEGATIVE = r"never|do not|don['’]?t|must(?: not|n['’]t| never)|should(?: not|n['’]t| never)|avoid|stop(?= using)"
_CLAUSE = re.compile(
    rf"(?:(?:please|we|you|and|but|so) )*(?:(?P<no>{_NEGATIVE}|not(?= ))"
    r"|(?P<yes>(?:must |should )?(?:always|only)|must|should))?"
    r" ?(?P<verb>(?:use|using|prefer|run|running)\b)?(?: only)?(?P<rest>.*)"
)
_CIRCUMSTANCE = re.compile(
    r"\b(?:for|in|inside|on|when|while|with|without|before|after|to|if|unless|as|at|from|under|during)\b"
)
_RATHER_THAN = re.compile(r"\b(?:instead of|rather than|(?:and |but )?not|(?:and |but )?never|over)\b")
_MAX_SUBJECT_WORDS = 5


def stances(lesson: Lesson) -> list[Trigger]:
    """The anchor is the subject. The pattern is + or -, then ! if absolute or = if only implied, then circumstances."""
    found = _in_sentence(lesson.title, [])
    topic = [] if any(trigger.anchor.startswith("use ") for trigger in found) else content_words(lesson.title)
    for sentence in sentences(lesson.hint[:600])[:4]:
        found += _in_sentence(sentence, [] if lesson.hint.startswith(lesson.title) else topic)
    return list(dict.fromkeys(found))


def _in_sentence(sentence: str, topic: list[str]) -> list[Trigger]:
    text = sentence[:400].lower().replace("`", "").replace("*", "")
    text = re.sub(r"^((?:always |never |only )?(?:use|prefer|avoid))s\b", r"\1", re.sub(_SPEAKER, "", text))
    text = re.sub(r"^(always )?(?:disable|turn off)\b", lambda off: "never enable" if off[1] else "do not enable", text)
    for cue, english in () if text.isascii() else _CHINESE_CUES:
        text = re.sub(cue, english, text)
    text = re.split(r"\b(?:because|since|so that|as it|which)\b| \(| [-–—] ", text)[0].strip()
    # What comes before "must" or "should" says where the directive holds.
    clauses = [" ".join(part.split()) for part in re.split(r"[,;:](?: |$)|[，；：]| (?=(?:must|should) )", text)]
    found: list[Trigger] = []
    setting: list[str] = []
    for clause in clauses:
        match = _CLAUSE.fullmatch(_as_choice(clause))
        if not match or _CIRCUMSTANCE.match(clause) or not (any(match.group("no", "yes", "verb")) or len(clauses) == 1):
            setting += [] if found else _circumstances(clause)
            continue
        after_use = any(trigger.anchor.startswith("use ") for trigger in found)
        if match["no"] != "not" or after_use:
            found += _in_clause(match, setting, topic, after_use)
    return found


def _in_clause(match: re.Match[str], setting: list[str], topic: list[str], after_use: bool) -> list[Trigger]:
    against = bool(match["no"])
    # "Use npm, never pnpm" leaves its second verb out.
    is_elided = against and after_use and len(content_words(match["rest"])) == 1
    verb = "use" if match["verb"] or match["no"] in ("avoid", "not") or is_elided else ""
    chosen, *declined = _RATHER_THAN.split(match["rest"], maxsplit=1) if verb and not against else [match["rest"]]
    subject, circumstances = _subject(chosen)
    other, shared = _subject("".join(declined))
    context = {*setting, *circumstances, *shared}
    tools = _rivals_of(chosen) if verb else set()
    is_absolute = bool(match["yes"]) or "never" in (match["no"] or "") or (match["no"] == "not" and not context)
    if tools:
        context -= _TOOL_FILLER
    elif not is_absolute:
        context.update(topic)
    strength = "!" if is_absolute else ""
    sides = [(("-" if against else "+") + strength, subject, context), (f"-{strength}", other, context)]
    if tools and not against:
        # "Use npm ci" chooses npm, though only for that. "Never use npm install" says nothing of npm as a whole.
        purpose = context.union(subject[1:]) - _TOOL_FILLER
        sides += [(f"+{strength}" if tool == subject[0] else "-=", [tool], purpose) for tool in sorted(tools)]
    return [
        Trigger(kind="stance", anchor=" ".join([verb, *words]).strip(), pattern=" ".join([sign, *sorted(where)]))
        for sign, words, where in sides
        if 0 < len(words) <= _MAX_SUBJECT_WORDS
    ]


def _rivals_of(text: str) -> set[str]:
    """The alternatives to the tool that the text starts with. `pip-audit` is not pip."""
    name = content_words(text.strip().partition(" ")[0])
    return next((group for group in _ALTERNATIVES if len(name) == 1 and name[0] in group), set())


def _as_choice(clause: str) -> str:
    """Turn "install with pnpm" into "use pnpm to install"."""
    match = re.fullmatch(
        rf"((?:always |{_NEGATIVE}) ?)?(\w[\w ]{{0,60}}?) (?:with|using|via) ([\w-]+(?:\.\w+)*)(.*)", clause
    )
    if not match or match[2].startswith("use") or not _rivals_of(match[3]):
        return clause
    return f"{match[1] or ''}use {match[3]}{match[4].rstrip('.')} to {match[2]}"


def _subject(text: str) -> tuple[list[str], list[str]]:
    split = _CIRCUMSTANCE.search(text)
    cut = split.start() if split else len(text)
    return [word for word in content_words(text[:cut]) if word not in _FILLER], _circumstances(text[cut:])


def _circumstances(text: str) -> list[str]:
    # These words turn a circumstance around, so both sides must share them.
    turns = [f"@{word}" for word in re.findall(r"\b(?:before|after|without|unless)\b", text)]
    return turns + [word for word in content_words(text) if word not in _FILLER]
