"""What a note says that something is, so that a second value for one subject is noticed.

A thing may be fast and versioned at once, but it has one port and one owner. So a sentence makes a claim only where its
value is of a sort that excludes others: a quantity, a name, one of a pair of opposites, or whatever fills a role.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal

from expcap.base.record import Record
from expcap.capsule import quantities
from expcap.model.stances import ALTERNATIVES
from expcap.text import markdown
from expcap.text.stem import stem
from expcap.text.strings import is_cjk, one_line, sentences

Relation = Literal["is", "at", "uses", "measures"]

_MOST_SENTENCES = 200
_LONGEST_SENTENCE = 240
_MOST_VALUE_WORDS = 8

_FILLER = """a an the our my its their we i user this that these those of for in on at to with as by from
    s now currently current always still only just actually exactly all every each repo repository project codebase here
    team per about must should be 的 了 我 们"""
# A subject with one of these names a role, which one thing fills.
_ROLES = """default primary preferred favourite favorite canonical official source truth owner maintainer lead manager
    contact name codename branch editor shell region zone timezone hostname port provider vendor runner formatter linter
    registry bucket namespace license licence version format encoding currency os tracker channel folder directory path
    url domain address email command target environment level theme strategy style orm broker algorithm hash"""
# These may name a role, or just a thing that is then described: "the database is Postgres", "the database is central".
_THINGS = """database language host server framework tool library queue cluster system platform backend engine store
    model runtime cache ci"""
_CHINESE_ROLES = (
    "默认|主|首选|权威|来源|源|负责人|经理|维护者|联系人|名字|名称|分支|数据库|语言|编辑器|区域|地区|时区|服务器|端口|供应商|服务商"
    "|框架|工具|管理器|许可证|版本|格式|编码|货币|系统|平台|引擎|目录|路径|地址|域名|邮箱|命令|环境|级别|策略|时间|日"
)
# One thing is at most one of each line.
_EXCLUSIVE = (
    *ALTERNATIVES,
    *("enabled disabled", "on off", "true false", "yes no", "public private", "required optional", "open closed"),
    *("allowed forbidden", "supported unsupported", "mutable immutable", "stateful stateless", "manual automatic"),
    *("synchronous asynchronous", "sync async", "dark light", "daily weekly monthly quarterly yearly hourly"),
    "red green blue yellow orange purple black white",
    "postgres mysql mariadb sqlite oracle mongodb dynamodb",
    "aws gcp azure heroku",
    "react vue angular svelte",
    "django flask fastapi",
    "jenkins circleci travis buildkite",
    "jira linear asana trello",
)
_SPELLINGS = {"postgresql": "postgres", "k8s": "kubernetes", "golang": "go", "mongo": "mongodb", "db": "database"}
# Several tools serve each of these at once.
_BROAD_PURPOSES = "frontend backend ui api app application service server client development work test testing code ci"
_QUALITIES = """fast slow quick big large huge small tiny old new good bad great fine ok okay hard easy simple complex
    safe unsafe secure free cheap busy idle full empty down up ready done broken flaky buggy clean dirty high low long
    short strict stale fresh live dead gone late early right wrong hot cold heavy noisy quiet tricky messy robust
    important urgent recent consistent different remote shared legacy obsolete weak strong deep wide nice friendly
    ahead behind out over away back unknown frozen hidden written built kept set run very too quite rather really mostly
    often usually sometimes never more less what where how why when there"""
_QUALITY_ENDING = r"[a-z-]{3,}(?:ed|ive|ous|ful|less|able|ible|ical|ile|ish|ly|onal|rnal|ular|-[a-z]+)$"
_NO_SUBJECT = r"(?:it|this|that|there|here|these|those|they|he|she|what|which|one|note|tip|todo|done|example|这|那|它)$"
_NO_CLAIM = (
    r"\?|？|\b(?:also|too|another|one of|either|was|were|used to|previously|formerly|may|might|could|can|sometimes)\b"
    r"|^(?:if|never|do not|don't|avoid)\b|也|之一|曾|以前|可能|可以|如果|不要"
)
_ASIDE = (
    r"\b(?:because|since|so that|which|instead of|rather than|as of|from now on|these days|going forward)\b"
    r"|(?:,| and| but) not | \(|（| [-–—] |因为|而不是|，不是"
)
_OPENING = (
    r"(?i)^(?:(?:note|update|fyi|actually|now|remember|correction|from now on)(?: that|[,:]) |(?:注意|更新)[：，])+"
)
_CIRCUMSTANCE = r" (?=(?:for|in|on|when|during|under|as|unless|if|before|after) )"
_PLACED = "stored|kept|hosted|located|deployed|based|tracked|held|scheduled|defined|due"
_MEASURED = (
    "listen|expire|time[sd]? out|last|take|cost|start|end|begin|close|open|happen|allow|keep|retain|retry|retrie|wrap"
    "|limit|cap|indent|pin|ha[sv]e?"
)
# Other ways of saying it, and the plain sentence that each stands for.
_REWORDINGS = (
    (r"’", "'"),
    (r"\b(is|are)n't\b", r"\1 not"),
    (r"\bI'm\b", "I am"),
    (r"\b(We|we)'re\b", r"\1 are"),
    (r"(?i) (?:now|currently|always|still|actually)\b", ""),
    (r"(?i)^always ", ""),
    (r"(?i)\b(?:must|should|will|has to) be\b", "is"),
    (r"(?i)^call me ", "my name is "),
    (r"(?i)^I (?:work (?:at|for)|am employed by) ", "my employer is "),
    (r"(?i)^(?:answer|reply|respond)(?: to me)? in ", "answer language is "),
    (r"(?i)^(.+) (?:is|are) (?:owned|maintained|led) by ", r"\1 owner is "),
    (r"(?i)^(.+) (?:owns|maintains|leads|is responsible for|is in charge of) (.+)", r"\2 owner is \1"),
    (r"(?i)^(.+) (?:is|are) (?:licensed under|released under) ", r"\1 license is "),
    (r"(?i)^(.+) (?:is|are) written in ", r"\1 default language is "),
    (r"(?i)^(.+) (?:is|are) (\w+ed|kept|held) (for|after|every|within) (?=\d)", r"\1 \2 \3 takes "),
    (r"(?i)^(.+) (?:is|are) (?:called|named) ", r"\1 name is "),
    (r"(?i)^(?:we )?(?:deploy|release|ship)s? (to|from|on|with|via) (?=\S+$)", r"deploy \1 target is "),
    (r"(?i)^(?:we )?(deploy|release|build|test)s? (?:with|using|by running) (`[^`]+`|\w+ \S+)$", r"\1 command is \2"),
    (r"(?i)^we host (?:on|at|with) ", "hosting provider is "),
    (r"(?i) runs? in (?=[a-z]+-[a-z]+-?\d$)", " region is "),
    (r"(?i)^(?:we|I) (?:store|keep|host|track) (.+?) (?:in|on|at|with) ", r"\1 is placed "),
    (r"(?i)^set (.+) to ", r"\1 is "),
    (r"(?i)^(?:we )?use (.+) as (?:the|our|my) (.+)", r"\2 is \1"),
    (r"(?i) (?:(?:is|are) (?:set|pinned|fixed|limited|capped) (?:to|at)|defaults? to|equals|==?|remains) ", " is "),
    (r"(?i) (?:has |have )?(?:been )?(?:changed|switched)(?: from \S+)? to ", " is "),
    (
        rf"(?i) (?:(?:is|are) (?:{_PLACED})|lives?|resides?|(?:has )?moved|deploys?) (?:in|on|at|to|under) ",
        " is placed ",
    ),
    (r"(?i) (?:(?:come|originate)s? from|(?:go|goes|(?:is|are) sent) to) ", " is placed "),
    (r"(?i) (?:is|are) (?:using|running on|running|built with|built on) ", " uses "),
    (r"(?i)^we are on ", "we use "),
    (r"^([^:：]{2,40})(?:: |：|=)((?:\S+ ){0,2}\S+)$", r"\1 is \2"),
)
_CHINESE_REWORDINGS = (
    (r"现在|目前|当前|已经|已(?=改|切|迁)|本项目|这个项目|本仓库|统一", ""),
    (r"^我叫", "我的名字是"),
    (r"^(.+?)以(.+)为准$", r"\1权威来源是\2"),
    (r"^(.+?)由(.+)(?:负责|维护)$", r"\1负责人是\2"),
    (r"^(.+?)负责(?!人)(.+)$", r"\2负责人是\1"),
    (r"不是", " is not "),
    (r"位于|(?:部署|存放|存储|保存|托管|运行|安排|定|住|放)在|迁移到", " is placed "),
    (
        r"设置为|设为|设成|改为|改成|换成|定为|切换到|等于|(?<![因作成认行称])为(?![了何什])|(?<=默认)为|(?<![但总于还])是",
        " is ",
    ),
    (r"(?:使用|采用|(?<![应费作调引信通常专])用(?![户例于来途法]))(?:的 is )?", " uses "),
    (r"^(?!.* (?:is|uses) )(.+?)(?:监听|保留|在)", r"\1 takes "),
)
_SHAPES: tuple[tuple[Relation, str], ...] = (
    ("at", r"(?P<subject>.+?) (?:is|are|am) (?P<no>not )?(?:(?P<preposition>at|in|on)|placed) (?P<value>.+)"),
    ("is", r"(?P<subject>.+?) (?:is|are) (?P<no>not |no longer )?(?P<value>.+)"),
    ("uses", r"(?P<subject>.*?) ?\b(?:uses?|runs? (?:on|at)|requires?|needs?|targets?) (?P<value>.+)"),
    ("measures", rf"(?P<subject>.*?\b(?:{_MEASURED})s?) (?P<value>.+)"),
)


class Claim(Record):
    subject: frozenset[str]  # With the circumstances, as in "the timeout in staging".
    relation: Relation
    is_denied: bool
    words: frozenset[str]  # Those of the value, without its quantities.
    amounts: tuple[quantities.Amount, ...]
    preposition: str  # Without a verb, "in" and "on" may answer different questions.
    is_name: bool  # By its capitals or its spelling.
    is_path: bool
    fills_role: bool  # Only one thing can.
    may_fill_role: bool  # It does, if it stands against a name.

    def contradicts(self, other: Claim) -> bool:
        if self.subject != other.subject:
            return False
        if self.amounts and other.amounts and _one_holds_the_other(self.words, other.words):
            differ = quantities.differ(self.amounts, other.amounts)
            return not (self.is_denied or other.is_denied) if differ else self.is_denied != other.is_denied
        if self.relation != other.relation or len({self.preposition, other.preposition} - {""}) > 1:
            return False
        if self.is_denied or other.is_denied:
            return self.is_denied != other.is_denied and (self.words, self.amounts) == (other.words, other.amounts)
        return not _one_holds_the_other(self.words, other.words) and self._excludes(other)

    def _excludes(self, other: Claim) -> bool:
        """Tell whether two different values cannot both be true."""
        ours, theirs = _groups(self.words - other.words), _groups(other.words - self.words)
        if self.relation == "measures" or (ours and theirs):
            return bool(ours & theirs)
        are_names = self.is_name and other.is_name
        fill_role = self.fills_role and other.fills_role
        if self.relation == "uses":
            return are_names and fill_role
        if are_names and (bool(self.amounts), self.is_path) == (bool(other.amounts), other.is_path):
            return True
        has_name = self.is_name or other.is_name or bool(ours or theirs)
        return fill_role or (has_name and self.may_fill_role and other.may_fill_role)


def claims(text: str) -> list[Claim]:
    lines = text.split("\n")
    prose = "\n".join(line for line, in_fence in zip(lines, markdown.fenced(lines)) if not in_fence)
    found = [sentence for item in markdown.items(prose) for sentence in sentences(item)]
    short = [sentence for sentence in found[:_MOST_SENTENCES] if len(sentence) <= _LONGEST_SENTENCE]
    return [claim for sentence in short for claim in _in_sentence(sentence)]


def _in_sentence(sentence: str) -> Iterator[Claim]:
    sentence = re.sub(_OPENING, "", sentence.replace("*", "").rstrip(".。!！ "))
    sentence = re.split(_ASIDE, sentence)[0]
    if re.search(_NO_CLAIM, sentence.lower()):
        return
    setting = ""
    for clause in re.split(r"[;,] |[；，]| (?:and|but) (?=(?:the|our|my) .+ (?:is|are) )", sentence):
        if claim := _in_clause(_reworded(clause), setting):
            yield claim
        elif re.match(r"(?i)(?:for|in|on|when|during|at|under) |在|对于", clause):
            setting += f" {clause}"


def _reworded(clause: str) -> str:
    for pattern, plain in _REWORDINGS:
        clause = re.sub(pattern, plain, clause)
    if any(map(is_cjk, clause)):
        for pattern, plain in _CHINESE_REWORDINGS:
            clause = re.sub(pattern, plain, clause, count=1 if plain else 0)
    return one_line(clause)


def _in_clause(clause: str, setting: str) -> Claim | None:
    for relation, shape in _SHAPES:
        if match := re.fullmatch(shape, clause, re.IGNORECASE):
            subject, value = match["subject"], match["value"]
            if re.match(_NO_SUBJECT, subject.lower()):
                return None
            if relation == "is" and _is_back_to_front(subject, value):
                subject, value = value, subject
            elif relation != "measures":
                value, *circumstances = re.split(_CIRCUMSTANCE, value)
                setting = " ".join([setting, *circumstances])
            return _claim(subject, setting, relation, value, match.groupdict(""))
    return None


def _is_back_to_front(subject: str, value: str) -> bool:
    """Tell whether the value comes first, as in "Stripe is the source of truth"."""
    is_bare = not re.match(r"(?i)(?:the|our|my) ", subject) and len(subject.split()) <= 2 and "的" not in subject
    is_definite = re.match(r"(?:the|our|my) |source of truth", value) or "的" in value[:-1]
    return bool(is_bare and is_definite and not _names_role(subject) and _names_role(value))


def _claim(subject: str, setting: str, relation: Relation, value: str, cues: dict[str, str]) -> Claim | None:
    preposition = cues.get("preposition", "").lower()
    amounts, rest = quantities.read(f"at {value}" if preposition == "at" else value)
    words = _words(rest)
    about = _words(f"{subject} {setting}")
    is_list = re.search(r" (?:and|or) |和|或|、", value)
    if is_list or not (words or amounts) or len(rest.split()) > _MOST_VALUE_WORDS or (relation == "is" and not about):
        return None
    if relation == "uses":  # "We use Stripe for invoices" gives Stripe a role, and "We use Stripe" does not.
        purpose = _words(setting.lower().partition("for ")[2]) - _stems(_BROAD_PURPOSES)
        is_role = bool(purpose or re.search(_CHINESE_ROLES, subject))
    elif relation == "at":
        is_role = not preposition
    else:
        is_role = _names_role(subject, _ROLES)
    is_thing = relation == "is" and _names_role(subject, _THINGS)
    return Claim(
        subject=about,
        relation=relation,
        is_denied=bool(cues.get("no")),
        words=words,
        amounts=amounts,
        preposition=preposition,
        is_name=_is_name(value),
        is_path="/" in value,
        fills_role=is_role and not _describes(value),
        may_fill_role=(is_role or is_thing) and not _describes(value),
    )


def _names_role(text: str, roles: str = f"{_ROLES} {_THINGS}") -> bool:
    return bool(_stems(text.replace("_", " ")) & _stems(roles) or re.search(_CHINESE_ROLES, text))


def _describes(value: str) -> bool:
    """Tell whether a value says what something is like, rather than which one it is."""
    first, *others = value.split()
    if first in ("a", "an", *_QUALITIES.split()) or re.match(_QUALITY_ENDING, first):
        return True
    is_doing = first.endswith("ing") and (others or first in ("running", "failing", "passing", "working", "growing"))
    return bool(is_doing or re.match("一[个种款台套]|很|非常|比较|用[来于]|.*的$", value))


def _is_name(value: str) -> bool:
    value = value.removeprefix("the ")
    return not _describes(value) and bool(re.match(r"""[A-Z`"'~/@#]|[!-~]*(?:[A-Z\d]|\w[./_:@]\w)""", value))


def _words(text: str) -> frozenset[str]:
    """Return stems, whole paths and names, and single characters of a script that has no spaces."""
    return _stems(text) - _stems(_FILLER)


@lru_cache(maxsize=256)  # For the lists above.
def _stems(text: str) -> frozenset[str]:
    spaced = "".join(f" {char} " if is_cjk(char) else char for char in text.lower())
    found = re.findall(r"\w+(?:[./:@-]+\w+)*[+#]*", spaced)
    return frozenset(stem(_SPELLINGS.get(word, word)) if word.isalpha() else word for word in found)


def _groups(words: frozenset[str]) -> set[str]:
    return {group for group in _EXCLUSIVE if words & _stems(group)}


def _one_holds_the_other(first: frozenset[str], second: frozenset[str]) -> bool:
    return first <= second or second <= first
