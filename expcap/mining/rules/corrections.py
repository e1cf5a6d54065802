"""Is a person correcting the agent? The prompt hook asks, so nothing here compiles a regex."""

from __future__ import annotations

from expcap.base.record import Record
from expcap.model.step import Step
from expcap.text.strings import is_cjk

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

_MOST_READ = 900  # Characters. A correction comes first, and a long plan says "don't" many times.
_A_BRIEF = 300  # Characters. A request longer than this describes faults and rules without correcting anyone.
_PASTED = ("  ", "\t", "[", "$ ", "❯", ">", "#", "---", "===", "+", "{", "}", "<", "|", "E ", "npm ERR", "npm error")
_FILLERS = ("^", "and", "but", "also", "please", "pls", "oh", "hm", "hmm", "um", "so", "then")  # Where a clause opens.
_EDGES = str.maketrans({**dict.fromkeys(",;:!?\n()—–，。；：！？、", " ^ "), **dict.fromkeys("'’`\"*", "")})


class _Phrases:
    """`|` separates phrases. In one, `/` separates words that may stand in one place, `^` is the edge of a clause,
    `$` is the end, and `*` is up to five words. Spaces separate Chinese phrases, where each character is a word."""

    def __init__(self, english: str, chinese: str = "") -> None:
        self._by_first: dict[str, list[list[list[str]]]] = {}
        self._after_edge: dict[str, list[list[list[str]]]] = {}  # Too many start with `^` to try each at every edge.
        for listed in (*map(str.split, english.split("|")), *chinese.split()):
            phrase = [place.split("/") for place in listed]
            index, words = (self._after_edge, phrase[1]) if phrase[0] == ["^"] else (self._by_first, phrase[0])
            for word in words:
                index.setdefault(word, []).append(phrase)

    def find(self, words: list[str]) -> dict[int, int]:
        """Return where each match starts, and how many places its phrase has."""
        found = {}
        for at, word in enumerate(words):
            phrases = self._after_edge.get(words[at + 1], ()) if word == "^" else self._by_first.get(word, ())
            for phrase in phrases:
                if _matches(phrase, words, at):
                    found[at] = len(phrase)
        return found


# They look back at what the agent did, or state how things are done here.
_OBJECTS = _Phrases(
    """^ no/nope/nah/incorrect/wait/stop/ugh/really ^ | ^ hold/hang on | ^ not quite/that/there/like/this/those
    | thats/its not/wrong/incorrect/unnecessary | not what i/we | that/this isnt/wasnt | ^ wrong/revert/undo
    | that/this is/was/seems/looks/feels wrong/incorrect/unnecessary/not/off | you * the wrong | i said/meant/told
    | i asked you/for | i didnt/never ask/say/asked/said/mean | you did/should/have/must/are not | youre not/still
    | you forgot/missed/broke/didnt/shouldnt/skipped/ignored/keep/still/havent/misunderstood/deleted/removed
    | you should/could have | why did/didnt/are/arent/would/do/dont/have/cant you/we | why not | why is/isnt it/this
    | put/change/roll it/that/them back | it/that/this didnt/doesnt work/help/fix/look/seem | that broke/breaks
    | still failing/fails/broken/not/doesnt/getting/seeing/wrong/happening/happens/see/get | same error/problem/issue ^
    | too complex/complicated/verbose | overkill/hacky | no need | do we really/actually/even/still need | are you sure
    | is/isnt that/this really/just/redundant | you need/have to | ^ you should | we/you dont need | ^ always/never
    | isnt/not/didnt/doesnt even | ^ doesnt/wont that/this | failing/broken now ^ | remove/drop * you added/wrote/made
    | we/you/should/must always/never | from now on | going forward | next time | whenever you | ^ we do not
    | we dont/only use/commit/allow/do | ^ we use * not/here | in this/our repo/project * we/use/dont""",
    """不对 不對 ^错了 ^錯了 搞错 搞錯 ^不是 ^不^ ^不行 不是这 不是這 我说的 我說的 我说过 我說過 我的意思 你忘 你漏
    你没 你沒 你怎么 你怎麼 你为什么 你為什麼 为什么不 為什麼不 還是不 还是不 还是报错 還是報錯 仍然 撤销 撤銷 改回
    没必要 沒必要 ^以后 ^以後 ^今后 ^今後 ^下次 一律 永远不 永遠不 统一用 統一用 我们用 我們用 项目用 專案用""",
)
# They point to another way, often as a question.
_REDIRECTS = _Phrases(
    """^ dont/stop/avoid/actually | ^ remember to/that/^ | ^/and do not | instead | rather than | id/i rather/prefer
    | lets not/keep/stick | ^ not in/next/from/on/with | i dont want/like/think | we should/must not | we shouldnt
    | ^ use/run/call/put * ^ not | should * ^ not | cant/couldnt/shouldnt/dont we/you | isnt there | is there no
    | we/you/please avoid/not/stop | can we/you just | ^ make sure | already have/has | use our""",
    "^不要 ^别 ^別 ^不用 不需要 不应该 不應該 应该用 應該用 而不是 改用 记得 記得 ^不能 已经有 请不要 先别 先不要",
)
_HARMLESS = _Phrases(
    """never mind | dont worry/mind/know/stop/understand | no need to apologize/apologise | why not ^ | stop the
    | dont think so | ^ no ^ thanks | ^ no ^ thats all | actually ^ lets also/add | do/should we always""",
    "对不对 對不對 要不要 用不用 需不需要 用户 用戶 ^别的 ^別的 ^不用谢 ^不用担心 不记得",
)
_COURTESIES = ("^", "thanks", "great", "ok", "okay", "looks", "good", "nice", "cool", "can", "could", "you", "lets")
_NEW_WORK = _Phrases(
    """add/create/implement/write/build/make/fix/refactor/update/rename/generate/migrate/convert/change/replace/return
    | set/document/remove/move/check/run/commit/push/open/explain/review/show/next/now/what/how/when | yes ^ do""",
    "帮我 幫我 请帮 請幫 添加 新增 实现 實作 写一 寫一 加一 接下来 现在",
)
_ABOUT_THE_RESULT = _Phrases("make sure to/you | rename/change/move/make/replace it/that/this/them")
_GIVES_UP = _Phrases(
    "ill/myself/later | i will | ^ thanks/continue/ok/yes/stop/no ^ $ | go ahead/on | thats all | try again",
    "我自己 我来 我來 ^继续 ^繼續 ^算了",
)


class Correction(Record):
    step: Step
    about: Step | None = None  # What the agent had just done, or was about to do.


def looks_like_correction(text: str) -> bool:
    said = own_words(text)[:_MOST_READ]
    words = _words_of(said, _HARMLESS)
    start = next(at for at, word in enumerate(words) if word not in _COURTESIES)
    if start in _NEW_WORK.find(words) and start not in _ABOUT_THE_RESULT.find(words):
        return len(said) <= _A_BRIEF and bool(_OBJECTS.find(words))
    return bool(_OBJECTS.find(words) or _REDIRECTS.find(words))


def find_corrections(steps: Sequence[Step]) -> Iterator[Correction]:
    """Yield every correction, lasting or not."""
    previous: Step | None = None
    acted: Step | None = None
    for step in (step for step in steps if not step.agent):
        if step.kind in ("prompt", "rejection") and step.text:
            is_unexplained = previous and previous.kind == "rejection" and previous.output and not previous.text
            refused = step if step.kind == "rejection" else previous if is_unexplained else None
            if _corrects(step.text, previous, is_refusal=bool(refused)):
                yield Correction(step=step, about=refused or acted)
            acted = None
        elif step.kind in ("edit", "command"):
            acted = step
        if previous or step.kind != "prompt":  # Until the agent has done something, there is nothing to correct.
            previous = step


def _corrects(text: str, previous: Step | None, *, is_refusal: bool) -> bool:
    if is_refusal:
        return looks_like_correction(text) or (len(text) > 2 and not _GIVES_UP.find(_words_of(text, _HARMLESS)))
    was_asked = previous and previous.kind == "reply" and previous.text.endswith(("?", "？"))
    is_answer = was_asked and text[:3].lower().rstrip(",.! ") == "no"
    return bool(previous) and looks_like_correction(text[3:] if is_answer else text)


def _matches(phrase: list[list[str]], words: list[str], at: int) -> bool:
    if phrase[:1] == [["*"]]:
        return any(_matches(phrase[1:], words, at + skip) for skip in range(6))
    return not phrase or (at < len(words) and words[at] in phrase[0] and _matches(phrase[1:], words, at + 1))


def _words_of(text: str, harmless: _Phrases) -> list[str]:
    """The `harmless` phrases are blanked out, so that no other is found inside one."""
    spaced = text if text.isascii() else "".join(f" {char} " if is_cjk(char) else char for char in text)
    plain = f"{spaced.lower()} ".replace(". ", " ^ ").replace(".\n", " ^ ").replace(" - ", " ^ ")
    words = ["^"]
    for word in f"{plain.translate(_EDGES)} ^ $".split():
        if words[-1] != "^" or word not in _FILLERS:
            words.append(word)
    for at, size in harmless.find(words).items():
        words[at : at + size] = [word if word == "^" else "_" for word in words[at : at + size]]
    return words


def own_words(text: str) -> str:
    """Return a message without the code and logs pasted into it."""
    lines = "\n".join(text[:20_000].split("```")[::2]).split("\n")[:100]
    return "\n".join(line for line in lines if line.strip() and not _is_pasted(line))


def _is_pasted(line: str) -> bool:
    first = line.split(None, 1)[0].lower().replace("://", "")
    return line.startswith(_PASTED) or first.count(":") > 1 or first.endswith(("error:", "exception:", "warning:"))
