"""Does a piece of text tell its reader what to do, or only describe? English, Chinese and Japanese."""

from __future__ import annotations

import re

from expcap.text import markdown
from expcap.text.strings import is_cjk, sentences
from expcap.text.words import STOP_WORDS

_VERBS = frozenset(
    """add address annotate apply ask assume avoid be build bump call catch check choose cite clean commit configure
    confirm consider convert copy create declare default define delete deploy describe disable document edit enable
    ensure escape explain export extend extract favor favour fetch fix flag follow format generate give group handle
    implement import include inject install introduce keep leave limit lint log look maintain make manage mark match
    mention merge migrate minimise minimize mock move name omit open organize pass pin place prefer prefix preserve
    prioritize provide pull push put raise rebase rebuild regenerate remember remove rename replace reply report
    respect respond restart return reuse review run separate set sign skip sort split squash start stay stick stop
    store tag target tell test throw treat try update use validate verify wait wrap write""".split()  # noqa: SIM905
)
_BINDING = (
    r"(?<!\bis )(?<!\bare )\b(?:always|never)\b(?! \w+[^su\W]s\b)"
    r"|(?:(?<!\w )|(?<=and )|(?<=but )|(?<=ase ))do(?: not|n['’]t)\b"
    r"|\b(?:must|shall|forbidden|prohibited|mandatory|not allowed)\b"
    r"|必须|禁止|不要|不得|严禁|务必|一律|不允许|不使用|必ず|しないで|してはいけ|ないこと"
)
_ADVISING = (
    r"\b(?:should(?:n['’]t)?|needs? to|ha(?:ve|s) to|make sure|instead of|rather than|(?:is|are) (?:required|preferred)"
    r"|recommend\w*|we (?:use|prefer|avoid|do not|don['’]t)|(?:if|when) you|please|cannot|can['’]t"
    r"|do(?:es)?(?: not|n['’]t) (?:work|support|help|trigger)|deprecated"
    r"|the only|only works?|fails?|hangs?|breaks?|times? out|flaky|beware|careful|requires?|needs?)\b"
    r"|应该|应当|[^对响相适]应[^用]|需要?|优先|避免|建议|确保|保持|遵循|请[^求]|仅当|不[能可加]|ください|すること|べき|推奨|必要"
)
_CJK_VERBS = ("使用", "运行", "执行", "编写", "更新", "检查", "注意", "添加", "先", "用", "不")
_OBJECTS = ("the", "a", "an", "all", "every", "each", "your", "any", "them", "it")
_CONDITIONS = (
    "if",
    "when",
    "whenever",
    "before",
    "after",
    "for",
    "to",
    "in",
    "on",
    "while",
    "during",
    "unless",
    "once",
)


def plain(text: str) -> str:
    """The words alone: code is one mark, and links, emphasis and symbols are gone."""
    text = re.sub(r"`[^`\n]{0,500}`", "`", text)
    return re.sub(r"\]\([^()\s]{0,500}\)|[*\[]|(?<!\w)_|_(?!\w)", "", text)


def binds(text: str) -> bool:
    return bool(re.search(_BINDING, plain(text).lower()))


def directs(text: str) -> bool:
    said = plain(text).lower()
    lines = "\n".join(markdown.list_item(line) or line for line in said.split("\n"))
    return bool(re.search(_BINDING, said) or re.search(_ADVISING, said)) or any(map(_commands, sentences(lines)))


def is_order(sentence: str) -> bool:
    return _commands(plain(sentence).lower())


def present_tense(participle: str) -> str:
    """Nothing if it is not a regular verb that these rules know."""
    forms = (participle, participle[:-1], participle[:-2], participle[:-3], f"{participle[:-3]}y")
    return next((form for form in (forms if participle.endswith("ed") else forms[:1]) if form in _VERBS), "")


def is_understood(text: str) -> bool:
    """Whether the text is in a language that these rules know."""
    sample = plain(text[:20_000]).lower()
    words = re.findall(r"[^\W\d_]{2,}", sample)
    known = sum((len(word) > 2 and word in STOP_WORDS) or word in _VERBS for word in words)
    return len(words) < 12 or known >= 0.05 * len(words) or any(map(is_cjk, sample[:2000]))


def _commands(sentence: str) -> bool:
    """Tell whether a sentence has an imperative: at its start, or after a label or a condition."""
    opening, *others = _clauses(sentence)
    words = _words(opening)
    is_label = len(words) == 2 and bool(others) and "`" not in sentence  # As in "Build tool: make".
    if _is_cjk_order(words) or (not is_label and _opens_with_order(words)):
        return True
    return any(_goes_on_with_order(_words(clause), after_code="`" in opening) for clause in others)


def _clauses(sentence: str) -> list[str]:
    """Return the parts of a sentence that an imperative could start."""
    clauses = re.split(r"[:：;；]| [-–—→] ", sentence)
    if sentence.partition(" ")[0].rstrip(",") in (*_CONDITIONS, "otherwise", "generally"):
        clauses += sentence.split(",")[1:]
    return clauses + re.split(r"[时前后]，", sentence)[1:]


def _words(clause: str) -> list[str]:
    """Return a clause's words, without the adverbs in front."""
    words = re.findall(r"[^\W_][\w'’-]*|`", clause)
    while words and (words[0] in ("also", "then", "only", "just", "first") or words[0].endswith("ly")):
        if words[0] in _VERBS:  # As "reply" is.
            break
        words.pop(0)
    return words


def _is_cjk_order(words: list[str]) -> bool:
    return bool(words) and words[0].startswith(_CJK_VERBS)


def _may_open_with_verb(words: list[str]) -> bool:
    return len(words) > 1 and words[1] not in ("is", "are", "was", "has", "of", "and", "use", "uses")


def _opens_with_order(words: list[str]) -> bool:
    if not _may_open_with_verb(words):
        return False
    first, second = words[:2]
    could_be_verb = first.isalpha() and first not in STOP_WORDS and not first.endswith(("s", "ed", "ing"))
    return first in _VERBS or first == "no" or (could_be_verb and second in _OBJECTS)


def _goes_on_with_order(words: list[str], *, after_code: bool) -> bool:
    if _is_cjk_order(words):
        return True
    if not _may_open_with_verb(words) or words[0] not in _VERBS:
        return False
    # After a label, a verb alone may as well be a noun: `log`: Log level.
    return not after_code or words[1] in _OBJECTS or words[0] in ("use", "run")
