"""Is a sentence worded as a norm, and does it stand without its conversation? Grammar alone, in English and Chinese."""

from __future__ import annotations

import re
from functools import lru_cache

from expcap.base.types import Literal
from expcap.mining.directives import present_tense
from expcap.text.words import content_words

Force = Literal["request", "habit", "lasting", "standing"]
CONTRAST = r"(?i)instead of|rather than|\bnot\b|n't\b|never|avoid|stop|不|别"
FORBIDS = r"(?i)(?:we )?(?:never|do not|don'?t|stop|avoid)\b|不要|别|別|禁止"
CLAUSE_END = r"[,;，；]| (?:and|unless|without|because|since|as|so|if|when) "
# The way of working, as opposed to what is being built.
WORK = (
    r"(?i)\b(?:git|commit|push|merge|rebase|amend|stash|branch|pr|pull request|review|issue|ticket|release|changelog|ci"
    r"|test|lint|doc|documentation|readme|comment|dependenc|code|helper|type|tool|skill|subagent|markdown|reply"
    r"|respond|ask|english)(?:e?[sd]|y|ies|\w?ing)?\b|提交|推送|分支|[测測][试試]|文[档檔件]|注释|註解|代码|依赖|回[复覆答]|[中英]文"
)
FROM_NOW = r"from now on|going forward(?! with)|next time|in (?:the )?future,|remember(?: that(?= we| you| i )|[,:])"
_OPENING = (
    r"(?i)^(?:(?:no|nope|yeah|wait|stop|really|again|wrong|sorry|ugh|thanks|nice|great|good|不对|不對|不是|不行|好的|不"
    r"|(?:that|this|it)(?:'s| is) (?:not \w+|wrong))\s*[,.!?:;，。！：—-]+\s*|\d[.)] |[-*] |请|請"
    r"|(?:yes|actually|hm+|um|oh|ok|okay|and|but|also|so|then|though|please|pls|just|i think)"
    rf"\b[\s,:]*|(?:{FROM_NOW})[\s,:]*)+"
)
# Polite forms, and the order that each amounts to.
_PLAINLY = (
    (r"(?:(?:can|could|would) (?:we|you) (?:please )?|let'?s )not |i (?:don'?t want you|\w+ you not) to ", "Do not "),
    (r"(?:we|you) (?:should|must)(?: not|n'?t) |i'd (?:rather|prefer) (?:you|we) (?:didn'?t|not) ", "Do not "),
    (r"(?:can|could|would|can'?t|couldn'?t|shouldn'?t) (?:we|you) (?:please |just |maybe )*|let'?s ", ""),
    (r"(?:we|you) should be using |make sure (?:we|you)(?:'re| are) using ", "Use "),
    (r"(?:we|you) (?:should|must|need to|have to) |(?:remember|don'?t forget|you forgot|i \w+ you) to ", ""),
)
_SAYS_ALWAYS = (
    r"(?i)^(?:(?:when|if|before|after|for|in)\b[^,]{1,60}, (?:please )?|make sure to |we |use )?(?:always|never) "
    r"(?!mind|seen|had|g[eo]t|\w+(?:[^e]ed|[^su]s)\b)|^whenever you (?!are)|\bun(?:less|til) i (?:ask|say|tell)"
    r"|^(?:we )?use (?:\S+ here|.* in (?:this|our) repo)|^we use .* not |^in (?:this|our) \w+,? (?:we|use|always|never)"
    r"|^(?:[以今][后後]|下次|[记記]住|永[远遠])(?!再)|一律|[统統]一使?用|^我[们們](?:项目|專案)?不?用(?![户戶])"
)
# As often said of one feature, so they make a rule only of the way of working.
_GENERALISES = (
    r"(?i)^(?:i |we )?prefer |^stop \w+ing |\b(?:should|must) (?:always|never)\b|^(?:every|each) \w+ (?:must|should)"
    r"|^(?:(?:use|make sure|keep|write|run|check|update|ask)\b.*\b)?(?:everywhere|wherever|where possible|always$"
    r"|(?:before|after) (?:every|each|(?:you )?(?:commit|push)))|without asking|every time|都要[先用写寫跑加]"
)
_ADVISES = (
    r"(?i)^(?:do not|don'?t|avoid|(?:re)?use|we (?:do not|don'?t|only|use)|no \w+s|remember to|you forgot|i told you"
    r"|(?:we|you) (?:should|must))\b|\bmust\b|\b(?:belongs?|go|goes) in\b.*\bnot\b|\brather than\b"
    r"|不要|^[别別用]|禁止|不[许能]|不[应應][该該]|[记記]得|必[须須]|[务務]必|而不是"
)
_SAID_BEFORE = r"(?i)\bi(?:'ve)? (?:already |have |keep )?(?:told|telling) you\b|^again\b|我?[说說][过過]|再[说說]一"
_PASSING = (
    r"(?i)\b(?:yet|now|today|anymore|this time|(?:don'?t|not) (?:worry|bother|need|think|know|see|have|understand|care"
    r"|like)|i'll|will|might|maybe|just (?!use)\w+)\b|[这這]次|[暂暫][时時]|先[别別不]|[现現]在"
)
_POINTS = (
    r"(?i)\b(?:it|its|them|they|this|these|those|here|there|above|below|same|other|option|both|ones?)\b|https?:|#\d"
    r"|^(?:do not |don't )?\w+ \d|\bthat\b(?! (?:is|are|you|we)\b)|[这這那][个個些样樣里裡种種]|它|上面|刚才|剛剛"
)
_HOME_GROUND = r"(?i)\b(?:in|for) th(?:is|ese) (?:repo\w*|project|codebase)|(?<=use )\S+ here\b"
_ASKS = r"(?i)^(?:or|why|what|how|which|where|is|isn'?t|are|do(?:n'?t)? (?:we|you|i)|does|did|should)\b|[吗嗎呢]$"
_VAGUE = set(content_words("use make sure remember instead rather thing anything like want need file code change dont"))


@lru_cache(maxsize=100)
def plainly(sentence: str) -> str:
    """Return the sentence as an order, without its courtesies."""
    rule = re.sub(_OPENING, "", sentence)
    if (past := re.match(r"(?i)(you should(?: not|n'?t)?) have (\w+)", rule)) and (verb := present_tense(past[2])):
        rule = f"{past[1]} {verb}{rule[past.end() :]}"
    for polite, plain in _PLAINLY * 2:  # One may stand inside another.
        rule = re.sub(f"(?i)^(?:{polite})", plain, rule)
    rule = re.sub(r"(?i),? (?:please|from now on|going forward)$", "", rule.rstrip(".?!。？！ "))
    return rule[:1].upper() + rule[1:] if re.match(r"[a-z']+(?:[ ,]|$)", rule) else rule


def force_of(sentence: str) -> Force:
    """Return how far beyond its task a sentence claims to hold. One that cannot stand alone is a mere request."""
    bare, rule = re.sub(_OPENING, "", sentence), plainly(sentence)
    from_now = re.search(FROM_NOW, sentence.lower()) and not re.search(FROM_NOW, rule.lower())
    says_always, generalises = re.search(_SAYS_ALWAYS, rule), re.search(_GENERALISES, rule)
    if not (from_now or says_always or generalises or re.search(_ADVISES, rule) or re.match(_ADVISES, bare)):
        return "request"
    is_question = sentence.endswith(("?", "？"))
    only_asks = re.search(_ASKS, rule) or (is_question and not re.match(r"(?i)can|could|would|shouldn", bare))
    if only_asks or re.search(_PASSING, rule) or not stands_alone(rule):
        return "request"
    is_specific = re.search(r"(?i)\bthe\b|^we ", rule) and not re.search(r"(?i)\b(use|edit|touch|run)\b", rule)
    is_wide = (says_always or generalises) if re.search(WORK, rule) else says_always and not is_specific
    is_said_again = re.search(_SAID_BEFORE, sentence)
    return "standing" if (from_now or is_wide or is_said_again) and not is_question else "lasting"


def is_norm_like(sentence: str) -> bool:
    """Return whether it is worded as a norm, even one that takes its conversation to understand."""
    return any(re.search(pattern, plainly(sentence)) for pattern in (_SAYS_ALWAYS, _GENERALISES, _ADVISES, FROM_NOW))


def stands_alone(rule: str) -> bool:
    """Unlike "don't do it that way". A pronoun is in order once a clause has named something for it to mean."""
    points = re.search(_POINTS, re.split(CLAUSE_END, re.sub(_HOME_GROUND, "", rule))[0])
    return not points and not rule.endswith((":", "：")) and len(content_words(rule)) > 1 and bool(gist(rule))


@lru_cache(maxsize=5000)
def gist(rule: str) -> frozenset[str]:
    """Return the words that carry it. Those that it turns down are marked, so that its opposite has other words."""
    words: set[str] = set()
    for clause in re.split(r"[,;，；]|\. ", re.sub(r"(?i)\bdon'?t\b|^no\b", "not", rule)):
        wanted, *declined = re.split(CONTRAST, clause)
        words |= set(content_words(wanted)) - _VAGUE
        words |= {f"-{word}" for word in content_words(" ".join(declined)) if word not in _VAGUE}
    return frozenset(words)
