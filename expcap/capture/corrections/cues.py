"""Is a person correcting the agent, and will the correction hold beyond this task?"""

from __future__ import annotations

from expcap.capture.corrections.phrases import Phrases, Said

_A_BRIEF = 300  # Characters. A request longer than this describes faults and rules without correcting anyone.

# They look back at what the agent did.
_OBJECTS = Phrases(
    """^ no/nope/nah/wrong/incorrect/wait/stop/ugh/really ^ | ^ hold/hang on
    | ^ not quite/that/there/like/this/those
    | thats/its not what/how/right/correct/it/the/enough/where/true/ok/good/a/necessary/needed | not what i/we
    | thats/its wrong/incorrect/unnecessary | that/this is/was/seems/looks/feels wrong/incorrect/unnecessary/not/off
    | that/this isnt/wasnt | ^ wrong | you * the wrong | i said/meant/told | i already/just said/told/asked
    | i asked you/for | i didnt/never ask/say/want/asked/said/mean | you did/should/have/must not
    | you forgot/missed/broke/didnt/shouldnt/skipped/ignored/keep/still/havent/misunderstood/deleted/removed/werent
    | you should/could have | you were/are supposed/not | youre not/still/supposed
    | you just/also/accidentally changed/broke/deleted/removed | why did/didnt/are/arent/would/do/dont/have you
    | why are/arent/dont/didnt/cant/do/did we | why not | ^ revert/undo | put/change/roll it/that/them back
    | still failing/fails/broken/not/doesnt/getting/seeing/wrong/happening/happens/crashes/errors/see/get/isnt/dont
    | it/that/this didnt/doesnt work/help/fix/look/seem/make | isnt/not/didnt/doesnt even
    | same error/problem/issue ^ | too complex/complicated/verbose/hacky/broad/clever
    | overkill/overengineered/overengineering/overcomplicated/hacky | do we really/actually/even/still need
    | is/isnt that/this really/just/redundant | are you sure | no need | that broke/breaks | ^ doesnt/wont that/this
    | failing/broken now ^ | why is/isnt it/this/that | you need/have to | ^ you should | we/you dont need
    | remove/drop/delete * you added/wrote/made""",
    """不对 不對 ^错了 ^錯了 搞错 搞錯 改错 弄错 写错 ^不是 ^不^ ^不行 不是这 不是這 不是让 我说的 我說的 我说过
    我說過 我的意思 你忘 你漏 你没 你沒 你怎么 你怎麼 你为什么 你為什麼 为什么不 為什麼不 为什么要 還是不 还是不
    还是报错 還是報錯 还是失败 还是有 仍然 撤销 撤銷 改回 没必要 沒必要 太复杂""",
)
# They point to another way, often as a question.
_REDIRECTS = Phrases(
    """^ dont/stop/avoid/actually | ^ remember to/that/^ | ^ do not | instead | rather than | id/i rather/prefer
    | lets not/keep/stick | ^ not in/next/from/on/with/via/by/inside | have * already | i would rather/prefer
    | i dont want/like/love/think | we shouldnt | we should/must not | ^ use/run/call/put * ^ not | should * ^ not
    | cant/couldnt/shouldnt we/you | shouldnt it/this/that/these/the | wouldnt it | isnt there | is there no
    | dont we | can/could we/you just/avoid/not/stop | you please avoid/not/stop | mind not
    | ^ just use | ^ make sure | ^ leave * alone
    | already have/has/exists | use/reuse/follow our | use/reuse/follow the existing | belongs/belong in
    | ^ keep * out""",
    """^不要 ^别 ^別 ^不用 不需要 不应该 不應該 应该用 應該用 而不是 改用 记得 記得 ^不能 能不能直接 已经有 已經有
    ^不许 ^禁止 请不要 請不要 先别 先不要""",
)
# They state how things are done here.
_STANDING = Phrases(
    """^ always/never | we/you/should/must always/never | from now on | going forward | next time | in future ^
    | in the future ^ | every time you | whenever you | as a rule | we dont/only use/commit/allow/do/mock
    | in this/our repo/project/codebase/repository/team * we/use/always/never/dont | ^ we do not
    | ^ we use * not/here | use * for everything | use * in this/our repo/project/codebase
    | our convention/conventions/policy/rule/standard""",
    """^以后 ^以後 ^今后 ^今後 ^下次 一律 永远不 永遠不 每次都要 必须先 必須先 统一用 統一用 统一使用 我们不用 我们用
    我們用 项目用 專案用""",
)
_HARMLESS = Phrases(
    """never mind | dont worry/mind/know/stop/understand | no need to apologize/apologise | why not ^
    | dont think so | ^ no ^ thanks | ^ no ^ thats all | stop the | ^ remember when | actually ^ lets also/add
    | do/should we always | i dont see""",
    "对不对 對不對 要不要 用不用 需不需要 用户 用戶 ^别的 ^別的 ^不用谢 ^不用担心 不记得",
)
_COURTESIES = Phrases(
    "thanks/great/ok/okay/good/nice/perfect/cool ^ | looks good ^ | can/could you | lets/ok/okay/please"
)
_NEW_WORK = Phrases(
    """add/create/implement/write/build/make/fix/refactor/update/rename/generate/migrate/convert/change/replace/return
    | set/document/remove/move/check/run/commit/push/open/explain/investigate/review/show/next/now/what/how/when""",
    "帮我 幫我 请帮 請幫 添加 新增 实现 實作 写一 寫一 加一 接下来 现在",
)
_ANSWERS = Phrases(
    "make sure to/you | rename/change/move/make/replace it/that/this/them"
)  # Orders about the last result.
_AGREES = Phrases("yes/yeah/yep/sure ^ do/go/lets/that/use")
_GIVES_UP = Phrases(
    """ill take/do/handle/run/commit/test/push/check | i will | myself | ^ thanks/continue/proceed/ok/yes/sorry ^
    | go ahead/on | thats all/enough/fine | try again | later ^ | ^ stop/cancel/wait/no ^ $""",
    "我自己 我来 我來 ^继续 ^繼續 ^算了",
)
_LASTING = Phrases(
    """^ dont/stop/avoid | ^ remember to/that/^ | ^ do not | we/you shouldnt/dont/cant | we/you should/must/do not
    | ^ make sure to/you | have * already | ^ lets keep/stick | should be using
    | use/using/reuse/run * instead/not/rather | use/using/reuse * ^ not | instead of | rather than | i/id/we prefer
    | ^ we use | use/reuse/follow our | the existing | already have/has/exists | isnt there | is there no | must
    | dont we have | cant/couldnt we | can/could we/you avoid/not/stop | you please avoid/not/stop | mind not
    | id rather you/we | i dont want
    | before you/committing/pushing/merging/running/opening/saying/editing/changing | run * first | ^ leave * alone
    | belongs/belong/go/goes in | keep * out | you forgot to
    | you should have | you didnt run/add/update | told you to/not
    | is/are generated | needs/need a test""",
    """不要 ^别 ^別 禁止 不许 不能 不应该 不應該 应该用 應該用 而不是 记得 記得 必须 必須 之前先 前要
    已经有 已經有 现有的""",
)
_FOR_NOW = Phrases(
    """for now | this time/once | yet ^ | right now | at the moment | today | i meant/will | ill | dont need
    | for this one/pr/task/change | dont/not think/bother/commit/push ^""",
    "这次 這次 暂时 暫時 先别 先不",
)
_LOOKS = Phrases(
    """typo/typos/wording/reword/rephrase/spelling/phrasing/wordy/tone/capitalize/capitalise/emoji/emojis
    | colour/color/colours/colors/font/bold/italic/headline/tooltip/caption/px/darker/lighter/centered/centred
    | make/be/use * blue/red/green/grey/gray/bigger/smaller ^/instead | should say/read | ^ say | button/label says""",
    "文案 措辞 措辭 错别字 錯字 颜色 顏色 字体 字體 间距 間距 图标 标题 標題 字号 蓝色 红色 加粗",
)
# As often about code, so a standing rule may hold them.
_PERHAPS_LOOKS = Phrases(
    "rename/padding/margin/spacing/icon/heading/rounded | the title/label/word/text | call/name it"
)


def looks_like_correction(text: str) -> bool:
    said = Said(text, _HARMLESS)
    is_request = said.opens_with(_NEW_WORK, _COURTESIES) and not said.opens_with(_ANSWERS, _COURTESIES)
    if is_request and len(said.text) > _A_BRIEF:
        return False
    is_request = is_request or said.opens_with(_AGREES, _COURTESIES)
    return said.has(_OBJECTS) or said.has(_STANDING) or (not is_request and said.has(_REDIRECTS))


def is_correction(text: str, *, refusing: bool = False, answering: bool = False) -> bool:
    """`refusing`: said of a tool call that the person refused. `answering`: said after the agent asked a question."""
    if answering and text[:3].lower().rstrip(",.! ") == "no":
        return looks_like_correction(text[3:]) and is_durable(text)
    return looks_like_correction(text) or (refusing and len(text) > 2 and not Said(text, _HARMLESS).has(_GIVES_UP))


def is_objection(text: str) -> bool:
    return Said(text, _HARMLESS).has(_OBJECTS)


def is_durable(text: str) -> bool:
    """Whether it gives a direction, an order of work, a boundary or a quality bar."""
    said = Said(text, _HARMLESS)
    is_passing = said.has(_FOR_NOW) or said.has(_PERHAPS_LOOKS)
    return not said.has(_LOOKS) and (said.has(_STANDING) or (said.has(_LASTING) and not is_passing))


def is_about_looks(text: str) -> bool:
    said = Said(text, _HARMLESS)
    return said.has(_LOOKS) and not said.has(_STANDING)
