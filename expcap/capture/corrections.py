"""Is a person correcting the agent, and will the correction hold beyond this task?

The prompt hook asks the first question of every prompt, so phrases are matched word by word, with no regex to compile.
In a phrase, `/` separates words that may stand in one place, `^` is the edge of a clause, and `*` is up to five words.
"""

from __future__ import annotations

MAX_WORDS_READ = 900  # Characters. A correction comes first, and a long plan says "don't" many times.
_GAP = 6

# They look back at what the agent did.
_OBJECTS = """
    ^ no/nope/nah/wrong/incorrect/wait/stop/ugh/really ^ | ^ hold/hang on | ^ not quite/that/there/like/this/those
    | thats/its not what/how/right/correct/it/the/enough/where/true/ok/good/a/necessary/needed | thats/its wrong/incorrect
    | that/this is/was wrong/incorrect/unnecessary/not | that/this isnt/wasnt | not what i/we | ^ wrong | the wrong * ^ use/it
    | i said/meant/told | i already/just said/told/asked | i asked you/for | i didnt/never ask/say/want/asked/said/mean
    | you forgot/missed/broke/didnt/shouldnt/skipped/ignored/keep/still/havent/misunderstood/deleted/removed/cant/werent
    | you did/should/have/must not | you should/could have | you were/are supposed/not | youre not/still/supposed
    | you just/also/accidentally changed/broke/deleted/removed | why did/didnt/are/arent/would/do/dont/have you
    | why are/arent/dont/didnt/cant/do/did we | why not | ^ revert/undo | put/change it/that/them back | roll it/that back
    | still failing/fails/broken/not/doesnt/getting/seeing/wrong/happening/happens/crashes/errors/red/see/get/isnt/dont
    | it/that/this didnt/doesnt work/help/fix/look/seem | isnt/not/didnt/doesnt even | same error/problem/issue ^
    | too complex/complicated/much/verbose/hacky/broad/clever | overkill/overengineered/overengineering/overcomplicated/hacky
    | do we really/actually/even/still need | is that/this really | are you sure | no need | we/you dont need
"""
# They point to another way, often as a question.
_REDIRECTS = """
    ^ dont | ^ do not | ^ stop/avoid | instead | rather than | id rather/prefer | i prefer | i would rather/prefer
    | i dont want/like/think | we shouldnt | we should/must not | lets not | ^ use/run/call/put * ^ not | should * ^ not
    | cant/couldnt/shouldnt we/you | shouldnt it/this/that/these/the | wouldnt it | isnt there | is there no | dont we
    | can/could we/you just | ^ just use | ^ remember | ^ make sure | ^ actually | ^ leave * alone | already have/has/exists
    | use/reuse/follow our | use/reuse/follow the existing | belongs/belong in | ^ keep * out
"""
# They state how things are done here.
_STANDING = """
    ^ always/never | we/you/should/must always/never | from now on | going forward | next time | in future ^ | every time you
    | in this/our repo/project/codebase/repository/team * we/use/always/never/dont | we dont/only use/commit/allow/do/mock
    | our convention/conventions/policy/rule/standard | ^ we use * not/here | ^ we do not | as a rule | whenever you
"""
_HARMLESS = (
    *("never mind", "dont worry", "no need to apologize", "no need to apologise", "why not ^", "dont mind"),
    *("dont know", "not sure", "dont think so", "^ no ^ thanks", "^ no ^ thats all", "not a problem", "dont stop"),
    *("stop the", "^ remember when", "^ dont see", "^ dont understand"),
)
_NEW_WORK = """^ add/create/implement/write/build/make/fix/refactor/update/rename/next/now/explain/investigate/review/show
    /generate/migrate/convert/change/replace/return/set/document/remove/move/check/run/commit/push/open/what/how/when"""
_GIVES_UP = """ill take/do/handle/run/commit/test/push/check | i will | myself | ^ thanks/continue/proceed/ok/yes/sorry ^
    | go ahead/on | thats all/enough/fine | try again | later ^ | ^ stop/cancel/wait/no ^ ^"""
_LASTING = """
    ^ dont | ^ do not | ^ stop/avoid | we/you shouldnt/dont/cant | we/you should/must/do not | ^ remember | ^ make sure
    | use/using/reuse/run * instead/not/rather | use/using/reuse * ^ not | instead of | rather than | i/id/we prefer | ^ we use
    | use/reuse/follow our | the existing | already have/has/exists | isnt there | is there no | dont we have | cant/couldnt we
    | before you/committing/pushing/merging/running/opening/saying/editing/changing | run * first | belongs/belong/go/goes in
    | ^ leave * alone | ^ keep * out | must | you forgot to | you didnt run/add/update | is/are generated | needs/need a test
"""
_FOR_NOW = """for now | this time/once | yet ^ | right now | at the moment | today | i meant | for this one/pr/task/change
    | dont/not do/need/want/like/bother that/this/it ^ | dont/not need/think/bother/commit/push ^ | dont need"""
_LOOKS = """typo/typos/wording/reword/rephrase/spelling/phrasing/colour/color/colours/colors/font/padding/margin/spacing/bold
    /italic/capitalize/capitalise/uppercase/lowercase/emoji/emojis/icon/heading/headline/label/tooltip/caption/px/blue/red
    /green/grey/gray/darker/lighter/bigger/smaller/centered/centred/rounded/tone/wordy/title/rename | call/name it
    | should say/read | ^ say | the word"""

_IN_CHINESE = {
    _OBJECTS: "不对 不對 ^错了 ^錯了 搞错 搞錯 改错 弄错 写错 ^不是 ^不^ ^不行 不是这 不是這 不是让 我说的 我說的 我说过 我說過 我的意思 你忘 你漏 你没 你沒 "
    "你怎么 你怎麼 你为什么 你為什麼 为什么不 為什麼不 为什么要 還是不 还是不 还是报错 還是報錯 还是失败 还是有 仍然 撤销 撤銷 改回 没必要 沒必要 太复杂",
    _REDIRECTS: "^不要 ^别 ^別 ^不用 不用保留 不需要 不应该 不應該 应该用 應該用 而不是 改用 记得 記得 ^不能 能不能直接 已经有 已經有 ^不许 ^禁止 请不要 請不要 先别 先不要",
    _STANDING: "^以后 ^以後 ^今后 ^今後 ^下次 一律 永远不 永遠不 每次都要 必须先 必須先 统一用 統一用 统一使用 我们项目 我們專案 这个项目用 这个项目里 我们不用 我们用",
    _NEW_WORK: "^帮我 ^幫我 ^请帮 ^請幫 ^添加 ^新增 ^实现 ^實作 ^写一 ^寫一 ^加一 ^接下来 ^现在",
    _GIVES_UP: "我自己 我来 我來 ^继续 ^繼續 ^算了",
    _LASTING: "不要 ^别 ^別 禁止 不许 不能 不应该 不應該 应该用 應該用 而不是 记得 記得 必须 必須 之前先 前要 已经有 已經有 现有的",
    _FOR_NOW: "这次 這次 暂时 暫時 先别 先不",
    _LOOKS: "文案 措辞 措辭 错别字 錯字 颜色 顏色 字体 字體 间距 間距 图标 标题 標題 字号 蓝色 红色 加粗",
}
# Words that may come before a clause without changing it.
_FILLERS = frozenset("and but also please pls oh hm hmm hmmm um so well hey then ah ok okay".split())  # noqa: SIM905
_EDGES = str.maketrans({**dict.fromkeys(",;:!?\n()—–，。；：！？、", " ^ "), **dict.fromkeys("'’`\"*", "")})
_compiled: dict[str, list[list[list[str]]]] = {}


def looks_like_correction(text: str) -> bool:
    said = Said(text)
    if said.has(_OBJECTS) or said.has(_STANDING):
        return not (said.opens_with(_NEW_WORK) and len(said.text) > 300)
    return said.has(_REDIRECTS) and (not said.opens_with(_NEW_WORK) or said.is_reply())


def is_correction(text: str, *, refusing: bool = False, answering: bool = False) -> bool:
    """`refusing`: said of a tool call that the person refused. `answering`: said after the agent asked a question."""
    if answering and text[:3].lower().rstrip(",.! ") in ("no", "不"):
        return looks_like_correction(text[3:]) and is_durable(text)
    said = Said(text)
    return looks_like_correction(text) or (refusing and len(said.words) > 3 and not said.has(_GIVES_UP))


def is_durable(text: str) -> bool:
    """Whether it gives a direction, an order of work, a boundary or a quality bar."""
    said = Said(text)
    if said.has(_FOR_NOW) or said.has(_LOOKS):
        return False
    return said.has(_STANDING) or said.has(_LASTING)


def own_words(text: str) -> str:
    """The start of a message, without the code and logs pasted into it."""
    prose = "\n".join(text[:20_000].split("```")[::2])
    lines = [line for line in prose.split("\n") if line.strip() and not _is_pasted(line)]
    return "\n".join(lines)[:MAX_WORDS_READ]


def _is_pasted(line: str) -> bool:
    if line.startswith(("  ", "\t", "[", "$ ", "❯", ">", "#", "---", "===", "+", "{", "}", "<", "|", "E ", "npm ")):
        return True
    first = line.split()[0].lower()
    return first.endswith(("error:", "exception:", "fatal:", "warning:")) or (
        first.count(":") > 1 and "//" not in first
    )


class Said:
    def __init__(self, text: str) -> None:
        self.text = own_words(text)
        plain = f"{self.text.lower()} ".replace(". ", " ^ ").replace(".\n", " ^ ").replace(" - ", " ^ ")
        words = ["^"]
        for word in plain.translate(_EDGES).split():
            if words[-1] != "^" or not (word == "^" or word in _FILLERS):
                words.append(word)
        joined = f" {' '.join(words).removesuffix(' ^')} ^ ^ "
        for phrase in _HARMLESS:
            joined = joined.replace(f" {phrase} ", " ^ _ ")
        self.words = joined.split()
        self._dense = "" if self.text.isascii() else "".join(self.words).replace("对不对", "").replace("要不要", "")
        self._places: dict[str, list[int]] = {}
        for at, word in enumerate(self.words):
            self._places.setdefault(word, []).append(at)

    def has(self, phrases: str) -> bool:
        if self._dense and any(phrase in self._dense for phrase in _IN_CHINESE[phrases].split()):
            return True
        return any(
            self._matches(phrase, at)
            for phrase in _phrases(phrases)
            for word in phrase[0]
            for at in self._places.get(word, ())
        )

    def opens_with(self, phrases: str) -> bool:
        """After any "thanks" or "can you"."""
        words = " ".join(self.words[:12])
        for opening in ("^ thanks ^", "^ great ^", "^ looks good ^", "^ can you", "^ could you", "^ lets", "^ please"):
            words = "^" + words.removeprefix(opening) if words.startswith(opening) else words
        if self._dense.startswith(tuple(_IN_CHINESE[phrases].split())):
            return True
        return words.split()[1] in _phrases(phrases)[0][1]

    def is_reply(self) -> bool:
        """An order that only makes sense as an answer to what the agent has just done."""
        return self.words[1:3] == ["make", "sure"] or " instead ^" in " ".join(self.words)

    def _matches(self, phrase: list[list[str]], at: int) -> bool:
        for number, choices in enumerate(phrase):
            if choices == ["*"]:
                return any(self._matches(phrase[number + 1 :], at + skip) for skip in range(_GAP))
            if at >= len(self.words) or self.words[at] not in choices:
                return False
            at += 1
        return True


def _phrases(phrases: str) -> list[list[list[str]]]:
    if phrases not in _compiled:
        listed = " ".join(phrases.split()).replace(" /", "/").split("|")
        _compiled[phrases] = [[place.split("/") for place in phrase.split()] for phrase in listed]
    return _compiled[phrases]
