"""The one set of secret rules, used on every way in and by the audits.

A secret is known by its own shape, by its name, by its place in a URL or a command, or by standing near a word such
as "token". The weaker the sign, the less like a word the value must be.

Each pattern is compiled only when the text holds its cues, and each runs in linear time.
"""

from __future__ import annotations

import re
from functools import lru_cache

from expcap.text.strings import CUT, clip_middle, printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any, TypeVar

    from expcap.base.record import Record

    R = TypeVar("R", bound=Record)
    Test = Callable[[str, re.Match[str]], bool]

MARK = "[REDACTED]"
_MARGIN = 20_000  # How far beyond its size limit a text is read.
_JUDGED = 200  # How much of a value is looked at.
_REMEMBERED = 4000
_NEAR = 100
_SHORTEST_PASSWORD = 4
_SHORTEST_OPAQUE = 6
_SHORTEST_RANDOM = 12
_SHORTEST_TOKEN = 16
_MOST_CHANGES_IN_A_NAME = 0.4  # Between cases and digits, for each character.

# How providers' tokens begin.
_PREFIXES = """
    sk- sk_ rk_live_ rk_test_ whsec_ gsk_ hf_ r8_ xai- pplx- nvapi- tvly- lsv2_ pcsk_ cio $2a$ $2b$ $2y$ $apr1$
    ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- glrt- gldt- glptt- glcbt- gloas- ATATT ATBB npm_ pypi-Ag rubygems_
    dckr_ AKCp cmVmdGtu bkua_ CCIPAT_ pul- atlasv1. AKIA ASIA ABSK LTAI AIza GOCSPX- ya29. 1//0 dop_v1_ doo_v1_ dapi
    HRKU- nfp_ fo1_ fm2_ rnd_ sbp_ sb_secret_ pscale_ napi_ npg_ AVNS_ hvs. hvb. dp.st. dp.pt. dp.ct. tskey-
    xoxb- xoxp- xoxa- xoxr- xoxs- xoxc- xoxe xapp- SG. xkeysib- ntn_ lin_api_ shpat_ shpss_ shpca_ sq0atp- sq0csp-
    EAAA glsa_ glc_ sntrys_ sntryu_ NRAK- phx_ PMAK- figd_ sqp_ squ_ sqa_ pat-na1- pat-eu1- ops_eyJ AGE-SECRET-KEY-
""".split()  # noqa: SIM905
# The programs that take a password after a short flag.
_PASSWORD_FLAGS = {
    "-p ?": (
        *("sshpass", "mongo", "cqlsh", "cypher-shell", "7z", "unrar", "useradd", "twine ", "-keychain ", "login -u"),
        *("login --user", "docker login", "podman login", "registry login", "az login", "oc login", "cf login"),
    ),
    "-p": ("mysql", "mariadb"),  # After a space comes the database.
    "-P ?": ("sqlcmd", "bcp ", "zip ", "mosquitto_", "ipmitool", "ssh-keygen"),
    "-a ": ("redis-", "valkey-"),
    "-w ": ("ldap", "security add-"),
    "-k ": ("openssl enc", "openssl aes", "nuget push"),
    "-N ": ("ssh-keygen",),
}

_PASSWORD_WORDS = r"pass(?:word|wd|phrase|code)?|pwd?|psk|密码|口令"
_TOKEN_WORDS = (
    r"secret|token|credentials?|bearer|authorization|密钥|令牌"
    r"|(?:api|access|account|app|auth|encryption|licen[cs]e|master|private|secret|signing)[ _.-]?key"
)
_STEMS = "pass pw psk secret token cred bearer auth key salt pepper sig pat sess jwt"
# Spelling each case out makes the search several times as quick as ignoring case does.
_ANY_STEM = f"{_STEMS} {_STEMS.title()} {_STEMS.upper()} 密码 口令 密钥 令牌".replace(" ", "|")
_NAME = rf"(?P<name>(?:{_ANY_STEM})[\w-]{{0,30}})"
_VARIANT = r"[_-]?(?:\d*|base|value|prod\w*|dev|staging|confirm\w*)$"  # It leaves a name as much a secret's.
_NOT_A_SECRETS_NAME = (
    r"(?i)path|patch|pattern|author(?!ization)|keyword|keyboard|tokeniz|sig(?!nature)[a-z]"
    r"|sess(?!(?:ion)?id)|pass(?:e[ds]|ing|ive|thr)"
    r"|.*(?:name|file|path|dir|ur[il]|type|ref|arn|sha\d*|(?<!sess)(?<!session)(?<!secret_)id)$"
)
_NOT_A_SECRETS_QUALIFIERS = (
    *("by", "com", "first", "second", "progress", "page", "continuation", "next", "pub", "public", "publishable"),
    *("gpg", "cache", "idempotency"),
)
_NAME_CUES = (
    *("pass", "pwd", "_pw", "pw=", "pw:", "pw ", "psk", "secret", "token", "cred", "bearer", "key", "auth", "salt"),
    *("pepper", "sig=", "signature", "jwt", "_pat=", "_pat:", "sessid", "sessionid=", "密码", "口令", "密钥", "令牌"),
)
# Other words near which a random value is a secret.
_SIGNING_IN = (
    *("login", "log in", "sign in", "connect(", "connection(", "securestring", "sudo -s", "add_user", "net use"),
    *("alias set", "akia", "license:", "recovery code", "?code=", "appid=", "session=", "signing", "encryption"),
)
_CONTEXT_CUES = (*_NAME_CUES, *_SIGNING_IN)
_NOT_CUES = ("passed", "-- pass:", "author:", "keyerror")  # Common words that hold a cue by chance.

_QUOTE = r"""\\{0,7}["'`]"""  # However often it has been escaped.
# A bare value ends at an escape, at the next parameter and at Chinese punctuation, so what holds it still parses.
_BARE = r"""(?!\$\{)(?:[^\s"'`,;&\\，。；]|[,;&](?=[\w!#%*@^])(?![\w.-]{1,40}(?: \w+)?[=:])|\\\\|\\(?![nrtu"'\s\\]))+"""
_QUOTED = r"(?!\$?\{)(?:[^\\\n]|\\.){1,4096}?(?=(?P=quote))"  # Braces hold names and values of their own.
_VALUE = rf"(?P<quote>{_QUOTE})?(?P<value>(?(quote){_QUOTED}|{_BARE}))"
_NEXT_LINE = r"(?:\r?\n|\\n)(?:\S{0,200}\d[:-])?[\s\d+>→-]{0,60}"  # With what grep or a diff puts before it.
_NAMED = rf"{_NAME}(?:{_QUOTE})?(?:\[?\])?"
# What leads from a name to its value, by how it begins once it is squeezed.
_LINKS = {
    (":", "=", "：", "?=", '":', '"=', "string="): (
        rf"(?:: ?[|>][+-]?{_NEXT_LINE}|:\n +|:? &?(?i:str|string) ?= ?"  # A YAML block, or a declaration with a type.
        r"""|[ \t]{0,40}(?::=|:-|=>|===?(?= ?["'])|\?=|[:=：])\*{0,2}[ \t]{0,40}(?:[brN](?=["']))?)"""
    ),
    ("value", '"value', '","value', '",n"value', "nvalue", ",parametervalue", ",value", '"{default'): (
        rf"(?:,| \{{)?(?: ?|{_NEXT_LINE})(?:{_QUOTE})?(?i:(?:parameter)?value|default)(?:{_QUOTE})? ?[:=] ?"
    ),
    ("</",): rf"</\w+>(?:{_NEXT_LINE})?<(?:string|value)>",
    (">",): r">(?:<!\[CDATA\[|(?=[^\s<]{1,4096}</))",
    ('","', '")or"', '||"', '??"'): rf"(?:, ?|\)? (?:or|\|\||\?\?) )(?={_QUOTE})",  # An argument, or a default.
}
_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyz0123456789_-"
_SQUEEZE = str.maketrans("'`", '""', " \t\r\n\\[]+-0123456789")
_IN_WORD = r"[\w+/.~!@#%^*-]"
_IN_COMMAND = r"(?:[^\n|;&]|(?<=\\)\n){0,200}?"
_PLACEHOLDER = (
    r"(?i)^[\s,]|^\W*$|^\$?[{(]|\$\{|\{\{|^<.*>|<[a-z_-]*>|^<[a-z]+$"
    r"|\.\.\.|…|xxxx|\*\*\*|redacted|placeholder|made-up|\byour|_here\b"
    r"|^(?:(?:my|the|an?|new|old|test|fake|dummy|example|api|access|db|user|proxy)[_ -]?)*"
    r"(?:pass(?:word)?|pwd|secret|token|key|value|changeme|x-oauth-basic)?$"
    r"|^(?:none|null|nil|true|false|undefined|required|optional|string|str|bytes|inherit|include|\d{1,3}"
    r"|options?|arguments?|parameters?|instead)\W*$"
)
# A variable, a path or a flag. A random value may begin as these do.
_REFERENCE = (
    r"\$(?:env:)?[A-Za-z_]+\d?(?![\w!#@*])|%\w+%|%[(\w]\W|%\w$"
    r"|[~.]{0,2}/(?:[\w./-]*$|[a-z]+/)|[A-Z]:[\\/]|--?[a-z][a-z-]*$|\w+://"
)
_CODE = r"[&*!]?[A-Za-z_][\w.:?]*[(\[<{]|[&*!]?[A-Za-z_]\w*(?:\??\.[A-Za-z_]\w*)+\W*$|[=:(\[]"
_SECRET_WORD = rf"(?i)(?:{_TOKEN_WORDS}|{_PASSWORD_WORDS}|(?<![a-z])(?:key|auth|cred))s?(?![a-z])"
_PUBLIC_LABEL = (
    r"(?i)(?:(?<!secret.)(?<!app)id|sha\d*|commit|hash|digest|checksum|fingerprint|h1|ssh-\w+|;base64"
    r"|(?:page|progress|continuation|next|pub|public)[ _]?(?:token|key))\W{0,6}$"
)
_FILE_OR_REVISION = r"[/.][a-z_-]{3,}(?:[/.]|$)|\.[a-z]{1,4}$|\.\.|@[0-9a-f]{40}|^toolu_|^sha[\d-]|^[A-Z]{1,4}_kw"
# A commit, a checksum or an id. Keys, though, often have 32 digits.
_DIGEST = r"(?:[a-z]+[-_/])?(?:[0-9a-f]{7,16}|[0-9a-f]{40}|[0-9a-f]{64})|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
# What is called a key but only identifies something: its shape, and what must come before it.
_PUBLIC_KEYS = {
    r"(?i)(?:0x)?(?:[0-9a-f]{16}|[0-9a-f]{40})!?": (
        r"(?:\b(?:gpg2?|apt-key|pacman-key) (?:(?!pass|token)[^\n|;&=])*|--(?:recv|receive|default)-keys?[ =][\dA-F ]*"
        r"|(?i:user\.signingkey)[ =]|\bsigningkey = )\W?$"
    ),
    r"(?:[A-Za-z][a-z]*[\d.]*[-_]){1,8}[0-9a-f]{7,64}": r"(?i)cache(?:.* --(?:restore-)?|.|.* (?:from|with) )keys?\W+$",
    r"(?:[A-Za-z][a-z]*[\d.]*-){2,8}[0-9a-f]{7,12}": r"(?:--key[ =]|(?:^|\n) *key: )\W?$",
}


def redact(text: str) -> str:
    """Return the text with a mark in place of each secret, and of what is tagged as private."""
    return _redact_short(text) if len(text) <= _REMEMBERED else _redact(text)


@lru_cache(maxsize=256)
def _redact_short(text: str) -> str:
    """A hook meets the same prompt and the same values at each step on their way to the disk."""
    return _redact(text)


def _redact(text: str) -> str:
    text = without_private(text)
    while secrets := sorted(find_secrets(text)):  # A mark is short, and may bring another value near a secret's word.
        pieces = []
        end = 0
        for start, stop, _ in secrets:
            if start >= end:
                pieces += [text[end:start], MARK]
            end = max(end, stop)
        text = "".join([*pieces, text[end:]])
    return text


def sanitize(text: str, limit: int) -> str:
    """Make text fit to store. Redaction comes before the final cut, which could leave half a secret unrecognizable."""
    return clip_middle(redact(printable(clip_middle(without_private(text), limit + _MARGIN))), limit)


def redacted(record: R) -> R:
    return record.from_json(redact_all(record.to_json()))


def redact_all(value: Any) -> Any:
    """Redact every string in a JSON value."""
    if isinstance(value, str):
        return redact(printable(value))
    if isinstance(value, dict):
        return {key: MARK if _is_secret_entry(key, item) else redact_all(item) for key, item in value.items()}
    return [redact_all(item) for item in value] if isinstance(value, (list, tuple)) else value


def without_private(text: str) -> str:
    """Replace each <private> element with the mark. One that is never closed runs to the end."""
    if "<" not in text or "private" not in text.lower():
        return text
    kept = []
    end = 0
    depth = 0
    tags = list(re.finditer(r"(?i)< ?(/?) ?private(?:\s[^<>]{0,100})?>", text))
    is_ever_closed = any(tag[1] for tag in tags)
    for tag in tags:
        before = text[end : tag.start()]
        if not tag[1]:
            if not is_ever_closed and text[tag.start() - 1 : tag.end() + 1] == f"`{tag[0]}`":
                continue  # The tag is only spoken of.
            if not depth:
                kept += [before, MARK]
            depth += 1
        elif depth:
            depth -= 1
        else:  # Its opening tag may have been cut out.
            head, cut, _ = before.partition(f"\n{CUT.strip()}\n")
            kept += [head, cut, MARK if cut else tag[0]]
        end = tag.end()
    return "".join(kept) if depth else "".join([*kept, text[end:]])


def find_secrets(text: str) -> Iterator[tuple[int, int, str]]:
    """Yield the start, end and rule name of each secret. Spans may overlap and come in no order."""
    if len(text) <= _SHORTEST_OPAQUE:
        return
    for rule, pattern, is_secret in _cued_rules(text):
        for match in re.finditer(pattern, text, re.ASCII):
            value = match["value"] if _is_quoted(match) else _without_closers(match["value"])
            if value not in MARK and is_secret(value[:_JUDGED], match) and not _is_public_key(value, match):
                yield match.start("value"), match.start("value") + len(value), rule


def _cued_rules(text: str) -> Iterator[tuple[str, str, Test]]:
    """Yield the name, pattern and test of each rule whose cues are in the text."""
    long_words = " ".join([word for word in text.split() if len(word) >= _SHORTEST_TOKEN])
    for prefix in filter(long_words.__contains__, _PREFIXES):
        start = re.escape(prefix)
        token = rf"(?={start})(?:(?<![A-Za-z0-9])|(?<=\\[nt]))(?P<value>{start}(?P<tail>[\w$+/.=-]{{11,}}[\w=-]))"
        yield "provider-key", token, _has_random_tail
    lower = text.lower()
    for word in _NOT_CUES:
        lower = lower.replace(word, "")
    yield from _rules_for_names(lower)
    is_cued: dict[tuple[str, ...], bool] = {}
    for rule, cue_groups, pattern, is_secret in _RULES:
        for cues in cue_groups:
            if cues not in is_cued:
                is_cued[cues] = any(map(lower.__contains__, cues))
            if not is_cued[cues]:
                break
        else:
            yield rule, pattern, is_secret


def _rules_for_names(lower: str) -> Iterator[tuple[str, str, Test]]:
    """Yield a rule for each way in which a secret's word is used as a name. Mostly it is just a word."""
    cues = [cue.rstrip(":= ") for cue in _NAME_CUES if cue in lower]
    if not cues:
        return
    sequels = {rest[:_NEAR].lstrip(_NAME_CHARACTERS) for cue in cues for rest in lower.split(cue)[1:]}
    squeezed = [sequel.translate(_SQUEEZE) for sequel in sequels]
    for beginnings, link in _LINKS.items():
        if any(sequel.startswith(beginnings) for sequel in squeezed):
            yield "assignment", f"{_NAMED}{link}{_VALUE}", _is_named_secret
    flags = " ".join([word for word in lower.split() if "-" in word[:3]])
    if any(map(flags.__contains__, cues)):
        yield "flag", rf"(?<![\w-])--?(?=\w)[\w.-]{{0,30}}?{_NAME}[ =] *{_VALUE}", _is_flag_value


def _is_quoted(match: re.Match[str]) -> bool:
    return bool(match.groupdict().get("quote"))


def _without_closers(value: str) -> str:
    """Drop what closes something that opened before the value: an XML tag, or brackets."""
    value = value.partition("</")[0].removesuffix("]]>")
    trailing = len(value) - len(value.rstrip(")]}"))
    unopened = sum(map(value.count, ")]}")) - sum(map(value.count, "([{"))
    return value[: len(value) - max(0, min(trailing, unopened))]


def _is_secret_entry(key: object, value: object) -> bool:
    if not (isinstance(value, str) and str(key).lower().endswith(("password", "secret", "token", "api_key", "apikey"))):
        return False
    return any(start == len(str(key)) + 2 for start, _, _ in find_secrets(f'{key}="{value[:_JUDGED]}"'))


def _before(match: re.Match[str], group: str | int = 0) -> str:
    return match.string[max(0, match.start(group) - _NEAR) : match.start(group)]


def _label(match: re.Match[str]) -> str:
    """Return the name, and what joins it to its value."""
    return match.string[match.start("name") : match.start("value")] or match["name"]  # The value may come first.


# What a value looks like, from the least that is asked of one to the most.


def _always(*_: object) -> bool:
    return True


def _is_literal(value: str, *_: object) -> bool:
    """Return whether it is a value itself, rather than a stand-in for one."""
    if re.search(_PLACEHOLDER, value):
        return False
    is_path = re.match(r"\S{0,2}/[a-z]+/", value)
    return not re.match(_REFERENCE, value) or (_is_random(value) and not is_path)


def _is_opaque(value: str, *_: object) -> bool:
    """Return whether it is unlike a word or a name in code, as a password that a person chose is."""
    value = value.rstrip(".:?")
    if len(value) < _SHORTEST_OPAQUE or " " in value:
        return False
    is_mixed = re.search(r"\d|\w[!@#$%^&*]+\w", value) and re.search(r"[A-Za-z]{2}", value)
    return (bool(is_mixed and not re.match(_CODE, value)) or _is_random(value)) and _is_literal(value)


def _is_random(value: str, *_: object) -> bool:
    """Return whether a machine drew it: it keeps changing between cases and digits, or little of it can be said."""
    runs = re.findall(r"[A-Za-z0-9]+", value)
    size = sum(map(len, runs))
    if size < _SHORTEST_RANDOM or 2 * max(map(len, runs)) < _SHORTEST_RANDOM or "xxxxxx" in value.lower():
        return False
    pieces = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", value)
    changes = len(pieces) - len(runs)
    words = [piece for piece in pieces if re.fullmatch(r"(?i)(?=...)(?!.*[^aeiouy]{5}).*[aeiouy].*", piece)]
    numbers_inside = len(re.findall(r"[A-Za-z]\d+(?=[A-Za-z])", value))
    if changes >= _MOST_CHANGES_IN_A_NAME * size or numbers_inside > max(2, size / _SHORTEST_TOKEN):
        return True
    return changes > 1 and sum(map(len, words)) < size / 2


# Whether a value is a secret, given what was matched around it.


def _is_public_key(value: str, match: re.Match[str]) -> bool:
    before = _before(match, "value")
    return any(re.fullmatch(shape, value) and re.search(label, before) for shape, label in _PUBLIC_KEYS.items())


def _has_random_tail(value: str, match: re.Match[str]) -> bool:
    tail = match["tail"][:_JUDGED]
    if value.startswith(("AKIA", "ASIA")):
        return re.fullmatch(r"(?!X+$)[A-Z0-9]{16}", tail) is not None
    has_long_run = re.search(r"(?=[A-Za-z]{0,40}\d)[A-Za-z0-9]{24}", tail) and "xxxxxx" not in tail.lower()
    is_path = "/" in tail and re.search(r"\.[a-z]{1,4}$", tail)
    return bool(has_long_run or _is_random(tail)) and not is_path


def _is_named_secret(value: str, match: re.Match[str]) -> bool:
    """Judge a value by how surely its name is a secret's."""
    if len(value) < _SHORTEST_PASSWORD:
        return False
    name = _before(match, "name")[-_SHORTEST_TOKEN:] + match["name"]
    is_secret = _is_key
    if re.search(rf"(?:{_PASSWORD_WORDS}){_VARIANT}", name.lower()):
        is_secret = _is_password
    elif re.search(rf"(?:{_TOKEN_WORDS}){_VARIANT}", name.lower()):
        is_secret = _is_token
    return is_secret(value, match) and not _is_other_name(match) and _is_literal(value)


def _is_other_name(match: re.Match[str]) -> bool:
    """Return whether the name only contains a secret's word, as `bypass`, `token_url` and `public_key` do."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+|[^\w -]", _before(match, "name")[-_SHORTEST_TOKEN:])
    is_qualified = bool(words) and words[-1].lower() in _NOT_A_SECRETS_QUALIFIERS
    return is_qualified or re.match(_NOT_A_SECRETS_NAME, match["name"]) is not None


def _is_password(value: str, match: re.Match[str]) -> bool:
    label = _label(match)
    before = _before(match, "name")
    if not re.match(r"(?i).*(?:pass[wpc]|psk)", label) and not before.endswith(("_", ".", "-", ";", "store", "key")):
        # Alone, "pass" is also a test's verdict, and "pwd" a folder.
        return _is_opaque(value) and not label.startswith("PASS:")
    if _is_quoted(match):
        is_message = " " in value and "password" in value.lower()
        return _is_opaque(value) if "," in label else not is_message
    is_setting = re.fullmatch(r"[A-Z_]+=", label) or (before.endswith(("-", ";", ".")) and " " not in label)
    return _is_opaque(value) or _is_plain_password(value, match, bool(is_setting))


def _is_plain_password(value: str, match: re.Match[str], is_setting: bool) -> bool:
    """Judge words without quotes, which may as well be a name in code or prose."""
    if is_setting:
        return not re.match(_CODE, value)
    ends_entry = match.string[match.end() : match.end() + 1] in ("", "\n", "\r", ";", "&") or "</" in match["value"]
    is_words = re.fullmatch(r"[a-z]{8,}|[a-z]+(?:-[a-z]+)+|\d{6,}", value)
    return bool(is_words and ends_entry) and not _label(match).endswith(" = ")


def _is_token(value: str, match: re.Match[str]) -> bool:
    if re.fullmatch(r"[a-z]+(?:_[a-z]+)+|[A-Z]+(?:_[A-Z]+)+|(?:[A-Z][a-z]{2,}\d{0,2}){2,}\W*", value):
        return False  # The name of a state, a variable or a type.
    label = _label(match)
    is_given = (_is_quoted(match) and "," not in label) or re.fullmatch(r"[A-Z_]+=", label)
    is_long = len(value) >= _SHORTEST_TOKEN and " " not in value and not re.match(_CODE, value)
    return bool(is_long and (is_given or (value.isalpha() and value.islower()))) or _is_opaque(value)


def _is_key(value: str, match: re.Match[str]) -> bool:
    """Judge a value whose name is often innocent."""
    if " " in value or not _is_random(value):
        return False
    is_short = len(value) <= _SHORTEST_TOKEN and not match["name"].isupper()
    if (is_short or match["name"].lower().startswith("sess")) and re.fullmatch(_DIGEST, value):
        return False  # Conversations and records have such ids.
    return _is_quoted(match) or not re.match(_CODE, value)


def _is_flag_value(value: str, match: re.Match[str]) -> bool:
    is_word = value.isalpha() and len(value) < _SHORTEST_OPAQUE  # As in "use --password with care".
    return not is_word and _is_named_secret(value, match)


def _is_near_a_secret_word(value: str, match: re.Match[str]) -> bool:
    """Return whether an odd word stands on the line of a word such as "token", or under one that announces it."""
    above, _, before = _before(match, "value").rpartition("\n")
    if not before.strip(" \t`\"'>+-"):
        before = above.rstrip("\n`").rpartition("\n")[2] + " " + before
    after = match.string[match.end() : match.end() + _NEAR].partition("\n")[0]
    around = f"{before} {after}"
    if not any(map(around.lower().__contains__, _CONTEXT_CUES)) or re.search(_FILE_OR_REVISION, value):
        return False
    if re.search(_PUBLIC_LABEL, before):
        return False
    if re.fullmatch(_DIGEST, value):
        return len(value) > _SHORTEST_TOKEN and _is_presented_as_secret(before, after)
    if _is_random(value):
        words = re.sub(r"(?<=[a-z])(?=[A-Z])|\\n", " ", around)
        return bool(re.search(_SECRET_WORD, words)) or any(map(around.lower().__contains__, _SIGNING_IN))
    is_like_a_password = before.endswith(("'", '"')) or re.search(r"\w!|\w[#%^*]\w|^[A-Z][a-z]+\d\d+$", value)
    return bool(is_like_a_password and re.search(r"(?i)passw|passphrase|\bcred", around) and _is_chosen_password(value))


def _is_presented_as_secret(before: str, after: str) -> bool:
    label = rf"(?i)(?:{_TOKEN_WORDS}|password|key|login)(?:[^,]{{0,40}}(?: is| to|:|--value|--body|-stdin))?[^\w,]+$"
    return bool(re.search(label, before) or re.match(rf"(?i)\W*[ai]s (?:\w+ ){{1,2}}(?:{_TOKEN_WORDS}|pass)", after))


def _is_password_option(value: str, match: re.Match[str]) -> bool:
    """Judge what follows a short flag. Unless the program begins the command, the flag may be another program's."""
    if re.fullmatch(r"[\d.]*:[\d:]+|\d{1,5}", value):
        return False  # A port.
    if re.search(r"(?:^|[\n;&|(`$]|sudo|bin/)\s*$", _before(match)):
        return _is_literal(value)
    return _is_chosen_password(value)


def _is_chosen_password(value: str, *_: object) -> bool:
    """Judge a word of prose or an argument, where a file, a version or a name in code is as likely."""
    is_name = re.search(
        r"^[a-z]+\d*(?:[_./:=-]+[a-z\d]+)+\W*$|[=/]|(?i:^(?:hmac-)?(?:sha|base|utf|argon|pbkdf|aes)-?\d)", value
    )
    return _is_opaque(value) and (not is_name or _is_random(value))


def _is_piped_password(value: str, *_: object) -> bool:
    return len(value) >= _SHORTEST_PASSWORD and _is_literal(value)


def _is_spoken_token(value: str, *_: object) -> bool:
    return len(value) >= _SHORTEST_RANDOM and _is_chosen_password(value) and not re.fullmatch(_DIGEST, value)


# Name, groups of cues (one of each must occur, in any letter case), pattern, and a test of the group `value`.
_RULES: tuple[tuple[str, tuple[tuple[str, ...], ...], str, Test], ...] = (
    (
        "private-key",
        (_NAME_CUES, ("private key",)),
        r"(?P<value>-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----(?:"
        r"(?:[^-]|-(?!----)){64,20000}-{5,6}END [A-Z ]{0,40}-----"
        rf"|(?:\W{{0,8}}(?:{_NEXT_LINE})?(?:[\w-]+: .*|[A-Za-z0-9+/=]{{16,}}))+(?:\s-----END [A-Z ]{{0,40}}-----)?))",
        _always,
    ),
    (
        "private-key",  # Its end alone, as `tail` prints it.
        (_NAME_CUES, ("private key-----",), ("-----end",)),
        rf"(?<![A-Za-z0-9+/])(?P<value>(?:[A-Za-z0-9+/=]{{4,80}}{_NEXT_LINE}){{1,60}}"
        r"-----END [A-Z ]{0,30}PRIVATE KEY-----)",
        _always,
    ),
    ("jwt", (("eyj",),), r"(?:(?<![\w-])|(?<=\\[nt]))(?P<value>eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)", _always),
    ("provider-key", ((":aa",),), r"(?<!\d)(?P<value>\d{8,10}:AA[\w-]{33})(?![\w-])", _always),
    (
        "webhook",
        (("://",), ("hook",)),
        r"(?:hooks\.[\w.]{1,40}/(?:services|workflows|triggers|hooks)|/(?:api/)?webhook(?:s|b2))/"
        r"(?P<value>[\w/@+-]{16,})",
        _is_random,
    ),
    (
        "kubernetes-secret",
        (("kind: secret", '"kind": "secret"'),),
        r"""(?m)^(?P<indent>[ +-]{0,40})"?(?:data|stringData)"?:(?: \{)?\n(?P=indent) +"""
        r"(?P<value>\S.*(?:\n(?P=indent) .*)*)",
        _is_literal,
    ),
    (
        "assignment",  # The value comes first. A dash before the name begins another entry.
        (_NAME_CUES, ("value:", 'value":', "value':", 'value\\":', "value=", "value =")),
        rf"[Vv]alue(?:{_QUOTE})? ?[:=] ?(?P<quote>{_QUOTE})?"
        r"""(?=(?P<value>(?(quote)[^\n"'\\]{4,500}|[^\s"'\\,]{4,500})))(?P=value)"""  # Never tried shorter.
        rf"(?=(?:{_QUOTE})?(?:, ?| |,?{_NEXT_LINE})(?<!- )(?:{_QUOTE})?(?i:name|(?:parameter)?key)(?:{_QUOTE})?"
        rf" {{0,9}}[:=] ?(?:{_QUOTE})?[\w./-]{{0,60}}{_NAME})",
        _is_named_secret,
    ),
    (
        "argument",  # A setting's name and value, as in `npm config set`.
        (_NAME_CUES, ("config set ", "configure set ", "setx ", "setenv ", "set -x ", "set -gx ", "git config ")),
        rf"\b(?:set|setx|setenv|config)(?: -[\w=-]{{1,30}}){{0,4}} \S{{0,200}}{_NAME}(?:{_QUOTE})? +(?!-){_VALUE}",
        _is_flag_value,
    ),
    (
        "url-password",
        (("://",), ("@",)),
        r"://[^\s:/()]{0,200}:(?!\d{1,5}/)(?P<value>(?:(?!://)[^\s\"'<>]){1,200}?)@(?![^\s/]{0,200}@)",
        _is_literal,
    ),
    ("url-token", (("://",), ("@",)), r"://(?P<value>[\w%+=-]{12,200})(?::[\w-]{0,20})?@", _is_random),
    (
        "dsn",  # Without a scheme, as for Go's MySQL driver and for Oracle.
        (
            ("@",),
            ("@tcp(", "@unix(", ":5432/", ":3306/", "sqlplus", "jdbc:oracle", "expdp", "impdp"),
        ),
        r"(?:\w:(?!//)(?=\S{1,200}@(?:tcp\(|unix\(|[\w.-]{1,100}:\d+/))"
        r"|(?:sqlplus|thin|expdp|impdp)[ :](?:-\w )?\w+/)(?P<value>\S{1,200})@",
        _is_literal,
    ),
    (
        "dsn",  # A line of .pgpass.
        ((":543", ":6432:", ":*:"),),
        r"[\w*]:(?:543\d|6432|\*):[\w*-]{1,64}:[\w*.@-]{1,64}:(?P<value>[^\s\"'\\]{4,})",
        _is_literal,
    ),
    (
        "header",
        (_NAME_CUES, ("authorization",)),
        rf"(?i)authorization(?:{_QUOTE})?\]? ?[:=,>]{{1,2}} *f?(?:{_QUOTE})?"
        r"""(?:basic|bearer|token|digest|apikey) +(?P<value>[^\s"'`\\]{6,})""",
        _is_literal,
    ),
    (
        "header",
        (("cookie", " -b "),),
        rf"""(?:(?i:cookie)(?:{_QUOTE})?[: ]|curl {_IN_COMMAND}-b ) ?(?:{_QUOTE})?"""
        r"""(?P<value>[\w.-]{1,100}=[^\n"'\\]{6,})""",
        _is_literal,
    ),
    *(
        (
            "flag",
            ((" -",), (f" {flag[:2].lower()}",), programs),
            rf"\b(?:{'|'.join(programs)}){_IN_COMMAND}(?<= ){flag}{_VALUE}",
            _is_password_option,
        )
        for flag, programs in _PASSWORD_FLAGS.items()
    ),
    (
        "flag",  # A user's name and password as one argument.
        ((" -",), (" -u", "-user", " -a ", "--auth "), ("curl", "http", "lftp", "smbclient")),
        rf"\b(?:curl|https?|lftp|smbclient) (?:{_IN_COMMAND} )??(?:-[uUa]|--(?:proxy-)?user|--auth)[ =]?"
        r"""\\?["']?[\w.@${}-]{0,100}[:%,](?P<value>[^\s"'\\]{4,})""",
        _is_literal,
    ),
    (
        "argument",  # Piped to a program that asks for a password.
        (("|",), ("echo ", "printf "), ("-stdin", "sudo -s", "passwd", "login")),
        rf"""(?:echo|printf)(?: -\w| ["']?%s\S*)? (?:\w+:)?{_VALUE}\\?["']? ?\| ?"""
        rf"{_IN_COMMAND}(?:-stdin|sudo -S|passwd| login)",
        _is_piped_password,
    ),
    (
        "argument",
        (("'",), ("password", "identified")),
        rf"(?i:(?:with|set|encrypted) password|identified (?:with \w+ )?by) (?=\\?'){_VALUE}",
        _is_literal,
    ),
    (
        "prose",
        (
            _CONTEXT_CUES,
            ("passw", "passp", "passc", "epass ", "_pass ", "pw ", "密码", "口令", "redis", "securestring", " / "),
        ),
        r"(?i:pass(?:word|wd|phrase|code)|(?:require|_)pass|(?:\b|bind|root)pwd?\b|\b(?-i:AUTH)\b|密码|口令|securestring"
        r"|(?:credentials|creds|log ?in|sign in)(?=[^\n]{0,40} / ))"
        r"(?:(?! \S{0,40}\d)(?: [\w.@'-]{1,40}){0,6}? (?:is|was|to|be|/)(?: now)?"
        r"|(?: \S{1,60}){0,6}?:|: [\w.@-]{1,40} /)?"
        rf"[ \t(是为]{{1,40}}(?:(?:\||->) +)?{_VALUE}",
        _is_chosen_password,
    ),
    (
        "prose",
        (_NAME_CUES, ("token is", "secret is", "key is", "token for", "key for")),
        rf"(?i:{_TOKEN_WORDS})(?:(?: \S{{1,40}}){{0,4}}?(?: is|:))? {_VALUE}",
        _is_spoken_token,
    ),
    (
        "argument",  # The last of a call or a command that signs in.
        (_CONTEXT_CUES, ("auth(", "auth=", "auth =", "login(", "connect", "credential(", "passwd", "add_user", "wpa_")),
        rf"""(?:(?i:auth|login|connect|connection|credential) ?=? ?\((?:[^\n(),]{{1,100}}, ?){{1,2}}(?={_QUOTE})"""
        rf"|(?:htpasswd(?: -\w+)+ \S+|add_user|wpa_passphrase) \S+ ){_VALUE}",
        _is_chosen_password,
    ),
    (
        "nearby",
        (_CONTEXT_CUES,),
        rf"(?<!{_IN_WORD})(?={_IN_WORD}{{8}})(?![a-z_/.-]+(?!{_IN_WORD}))"
        rf"(?={_IN_WORD}{{0,60}}(?:\d[A-Za-z]|[A-Za-z]\d|[a-z][A-Z]{{2}}))"
        rf"(?:(?<=\\)[nt])?(?P<value>{_IN_WORD}+[\w+/~!#%^*-]={{0,2}})",
        _is_near_a_secret_word,
    ),
)
