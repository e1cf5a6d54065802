"""The one set of secret rules, used on every way in and by the audits.

Each pattern is compiled only when the text holds one of its cues, and each runs in linear time.
"""

from __future__ import annotations

import re

from expcap.text.strings import clip_middle, printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any, TypeVar

    from expcap.base.record import Record

    R = TypeVar("R", bound=Record)

MARK = "[REDACTED]"

# A cue, then what must follow it. Group 1 of every pattern is the secret.
_PROVIDER_KEYS = (
    ("sk-", r"(?=[\w-]{0,60}[0-9A-Z])[\w-]{20,}"),
    *((cue, r"[A-Za-z0-9]{16,}") for cue in ("sk_live_", "sk_test_", "rk_live_", "rk_test_", "whsec_")),
    *((cue, r"[A-Za-z0-9]{20,}") for cue in ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "gsk_", "lin_api_", "shpat_")),
    *((cue, r"[A-Za-z0-9]{30,}") for cue in ("npm_", "hf_", "xai-", "pplx-", "dop_v1_", "r8_", "sbp_", "ntn_")),
    *((cue, r"[\w-]{20,}") for cue in ("github_pat_", "glpat-", "glrt-", "GOCSPX-", "ya29.", "hvs.", "dckr_pat_")),
    *((cue, r"\d[\w-]{9,}") for cue in ("xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-", "xapp-")),
    *((cue, r"[A-Z0-9]{16}\b") for cue in ("AKIA", "ASIA")),
    ("LTAI", r"[A-Za-z0-9]{12,20}\b"),
    ("cio", r"(?=[a-z]{0,31}[A-Z0-9])[A-Za-z0-9]{32}\b"),
    ("dapi", r"[0-9a-f]{32}\b"),
    ("AIza", r"[\w-]{30,}"),
    ("pypi-", r"Ag[\w-]{30,}"),
    ("SG.", r"[\w-]{16,100}\.[\w-]{16,}"),
    ("AGE-SECRET-KEY-", r"[A-Z0-9]{40,}"),
    ("hooks.slack.com/services/", r"[\w/]{20,}"),
    ("discord.com/api/webhooks/", r"[\w/-]{30,}"),
)
_PROVIDER_TAILS = dict(_PROVIDER_KEYS)
_SECRET_NAME = (
    r"(?:pass(?:word|wd|phrase)|[_.-]p(?:ass|wd)|secret|token|credentials?|_auth"
    r"|(?:api|access|account|private|secret|signing|encryption|master|license|auth)[_-]?key(?:_base)?)"
)
_NAME_CUES = ("pass", "pwd", "secret", "token", "credential", "key", "_auth")
# A bare value ends at an escape, at the next URL parameter and at Chinese punctuation, so what holds it still parses.
_BARE = r"""(?:[^\s"'`,;&\\，。；]+|&(?=\w)(?![\w.-]{1,40}=)|\\\\|\\(?![nrtu"\s])){1,200}"""
_VALUE = rf"""("[^"\n]{{1,4096}}"|'[^'\n]{{1,4096}}'|\\"[^"\\\n]{{1,4096}}\\"|{_BARE})"""
_PLACEHOLDER = (
    r"(?i)^(?:[\s,$%<{\[(*~/-]|\.[./])|\.\.\.|…|xxxx|\*\*\*|redacted|placeholder|made-up|\byour|_here\b|^changeme$"
    r"|^(?:(?:my|the|a|an|new|old|test|fake|dummy|example|api|access|db|user|proxy)[_ -]?)*"
    r"(?:pass(?:word)?|secret|token|key|value)?$"
    r"|^(?:none|null|nil|true|false|undefined|required|optional|string|str|bytes|inherit|include|\d{1,3}"
    r"|options?|arguments?|parameters?|instead)\W*$"
)


def redact(text: str) -> str:
    pieces = []
    end = 0
    for start, stop, _ in sorted(find_secrets(text)):
        if start >= end:
            pieces += [text[end:start], MARK]
        end = max(end, stop)
    return "".join([*pieces, text[end:]])


def sanitize(text: str, limit: int) -> str:
    """Make text fit to store. Redaction comes before the final cut, which could leave half a secret unrecognizable."""
    return clip_middle(redact(printable(clip_middle(text, limit + 20_000))), limit)


def redacted(record: R) -> R:
    return record.from_json(redact_all(record.to_json()))


def redact_all(value: Any) -> Any:
    """Redact every string in a JSON value."""
    if isinstance(value, str):
        return redact(printable(value))
    if isinstance(value, dict):
        return {key: MARK if _is_secret_entry(key, item) else redact_all(item) for key, item in value.items()}
    return [redact_all(item) for item in value] if isinstance(value, (list, tuple)) else value


def find_secrets(text: str) -> Iterator[tuple[int, int, str]]:
    """Yield the start, end and rule name of each secret. Spans may overlap and come in no order."""
    if len(text) < 8:
        return
    for cue in filter(text.__contains__, _PROVIDER_TAILS):
        pattern = rf"(?:(?<![A-Za-z0-9])|(?<=\\[nt]))({re.escape(cue)}{_PROVIDER_TAILS[cue]})"
        for match in re.finditer(pattern, text, re.ASCII):
            if "xxxxxxxx" not in match[1].lower():
                yield *match.span(1), "provider-key"
    present = set(filter(text.lower().__contains__, _CUES))
    if present:
        yield from _find_by_rules(text, present)


def _find_by_rules(text: str, cues: set[str]) -> Iterator[tuple[int, int, str]]:
    for rule, cue_groups, pattern, is_secret in _RULES:
        if any(map(cues.isdisjoint, cue_groups)):
            continue
        for match in re.finditer(pattern, text, re.ASCII):
            start, end = match.span(1)
            quote = _quote_width(match[1])
            if is_secret(text[start + quote : end - quote], match):
                yield start + quote, end - (quote or _closers(match[1])), rule


def _quote_width(value: str) -> int:
    for quote in ('\\"', '"', "'"):
        if value.startswith(quote):
            return len(quote)
    return 0


def _closers(value: str) -> int:
    """Count the brackets at its end that close something that opened before it."""
    trailing = len(value) - len(value.rstrip(")]}"))
    return max(0, min(trailing, sum(map(value.count, ")]}")) - sum(map(value.count, "([{")), len(value) - 1))


def _is_secret_entry(key: object, value: object) -> bool:
    if not (isinstance(value, str) and str(key).lower().endswith(("password", "secret", "token", "api_key", "apikey"))):
        return False
    return any(start == len(str(key)) + 2 for start, _, _ in find_secrets(f'{key}="{value[:200]}"'))


def _always(value: str, match: re.Match[str]) -> bool:
    return True


def _is_literal(value: str, match: re.Match[str]) -> bool:
    return not re.search(_PLACEHOLDER, value[:200])


def _is_opaque(value: str, match: re.Match[str]) -> bool:
    """Return whether the value is unlike a word or a name in code."""
    mixed = re.search(r"\d|[a-z][A-Z]+[a-z]{0,2}[A-Z]|[!@#^+/=]", value[:200])
    return len(value) >= 8 and " " not in value and bool(mixed) and _is_literal(value, match)


def _is_random(value: str, match: re.Match[str]) -> bool:
    """Return whether it has a long run of letters and digits. No less will do after a name that is often innocent."""
    run = re.search(r"[A-Za-z0-9+/]{20}", value[:200])
    return bool(run and re.search(r"\d", value[:200])) and _is_opaque(value, match)


def _is_flag_value(value: str, match: re.Match[str]) -> bool:
    if "pass" in match[0].lower().partition("=")[0]:
        return _is_literal(value, match) and ("=" in match[0] or len(value) >= 6)
    return _is_opaque(value, match) or (len(value) >= 16 and _is_literal(value, match))


def _is_assigned_secret(value: str, match: re.Match[str]) -> bool:
    name = match.string[match.start() : match.start(1)]
    quoted = value != match[1]
    if not _is_literal(value, match):
        return False
    if not quoted and re.match(r"[A-Za-z_][\w.:?]{0,200}[(\[<]|[A-Za-z_]+(?:\.[A-Za-z_]+)+\W*$|[=:]", value):
        return False  # A call, a subscript, a type or an attribute.
    is_password = re.match(r"(?i)[_.-]?p", name) is not None and "key" not in name.lower()
    is_variable = re.fullmatch(r"[A-Z_]+=", name) is not None
    if not is_password and re.fullmatch(r"[a-z]+(?:_[a-z]+)+|(?:[A-Z][a-z]{2,}\d{0,2}){2,}\W*", value[:200]):
        return False  # The name of a state or a type.
    qualifier = match.string[max(0, match.start() - 13) : match.start()].lower().rstrip("_-")
    if name.lower().startswith("token") and qualifier.endswith(("progress", "page", "continuation")):
        return False  # A token that only marks a position.
    if not (quoted or is_variable):
        return _is_bare_secret(value, match, name, is_password)
    if is_password:
        return len(value) >= 4
    return _is_opaque(value, match) or (len(value) >= 16 and " " not in value)


def _is_bare_secret(value: str, match: re.Match[str], name: str, is_password: bool) -> bool:
    """Judge a value without quotes, which may as well be a name in code or a word of prose."""
    if is_password and len(value) >= 6 and re.search(r"\d", value):
        return True
    ends_line = match.string[match.end() : match.end() + 1] in ("", "\n")
    is_plain_word = value.isalpha() and value.islower() and " =" not in name
    if is_plain_word and len(value) >= (8 if is_password else 20) and (ends_line or name.endswith("=")):
        return True
    return _is_opaque(value, match)


# Name, groups of cues (one of each must occur, in any letter case), pattern, and a test of the value.
_RULES: tuple[tuple[str, tuple[tuple[str, ...], ...], str, Callable[[str, re.Match[str]], bool]], ...] = (
    (
        "private-key",
        (("private key",),),
        r"(-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----(?:[\s\w+/=\\:,]|-(?!----)){16,}"
        r"(?:-----END [A-Z ]{0,40}-----)?)",
        _always,
    ),
    ("jwt", (("eyj",),), r"(?:(?<![\w-])|(?<=\\[nt]))(eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)", _always),
    ("provider-key", ((":aa",),), r"(?<!\d)(\d{8,10}:AA[\w-]{33})(?![\w-])", _always),
    (
        "url-password",
        (("://",), ("@",)),
        r"://[^\s:/@]{0,200}:(?!\d{1,5}/)((?:(?!://)[^\s\"'<>]){1,200}?)@(?![^\s/]{0,200}@)",
        _is_literal,
    ),
    ("url-token", (("://",), ("@",)), r"://([\w-]{20,200})@", _is_opaque),
    (
        "url-signature",
        (("sig=", "signature=", "key="),),
        r"(?i)[?&](?:key|sig|[\w-]{0,20}signature)=([^\s&\"'\\]+)",
        _is_opaque,
    ),
    (
        "header",
        (("authorization",),),
        r"""(?i)authorization\\?["']?[ \t]{0,8}[:=][ \t]{0,8}\\?["']?(?:basic|bearer|token|digest|apikey)[ \t]{1,8}"""
        r"""([^\s"'`\\]{6,})""",
        _is_literal,
    ),
    ("header", (("authorization", "bearer"),), r"(?i)(?:authorization: ?|bearer )([\w.~+/=-]{12,})", _is_opaque),
    ("header", (("cookie:",),), r"(?i)cookie:[ \t]{0,8}([\w.-]{1,100}=[^\n\"'\\]{6,})", _is_literal),
    (
        "flag",
        (("--",), _NAME_CUES),
        rf"(?i)--(?<![\w-]--)(?=\w)[\w-]{{0,30}}?{_SECRET_NAME}(?:=|[ \t]{{1,8}}){_VALUE}",
        _is_flag_value,
    ),
    ("flag", (("mysql", "mariadb"), (" -p",)), rf"\b(?:mysql|mariadb)[^\n|;&]{{0,200}}? -p{_VALUE}", _is_literal),
    (
        "flag",
        (("sshpass", " login", "redis-cli"), (" -p", " -a")),
        rf"(?:(?:sshpass| login)[^\n|;&]{{0,200}}? -p|redis-cli[^\n|;&]{{0,200}}? -a) ?{_VALUE}",
        _is_literal,
    ),
    ("flag", (("curl",), (" -u", "--user")), r""" (?:-u|--user)[ =]?["']?[^\s:]{1,100}:([^\s"'\\]{4,})""", _is_literal),
    (
        "assignment",
        (_NAME_CUES, (":", "=")),
        rf"""(?i){_SECRET_NAME}\\?["']?\]?[ \t]{{0,8}}(?::=|=>|:[ \t]?&?str(?:ing)?[ \t]?=|[:=])"""
        rf"[ \t]{{0,8}}{_VALUE}",
        _is_assigned_secret,
    ),
    ("flag", (("storepass", "keypass"),), rf" -\w{{0,8}}(?:store|key)pass {_VALUE}", _is_literal),
    ("assignment", (("env ",), _NAME_CUES), rf"(?m)^ENV \w{{0,60}}?(?i:{_SECRET_NAME}) {_VALUE}", _is_opaque),
    ("assignment", (('password "', "password '"),), r"""[a-z]Password (["'][^"'\n]{4,200}["'])""", _is_literal),
    ("assignment", (("_key",),), rf"(?<!PUBLIC)(?<!PUB)(?<!GPG)_KEY ?[:=] ?{_VALUE}", _is_random),
    ("assignment", (("</",), _NAME_CUES), rf"(?i){_SECRET_NAME}>([^\s<]{{4,4096}})</", _is_opaque),
    ("prose", (("_key ", "password ", "token "),), rf"(?i)(?:access_key|password|token) {_VALUE}", _is_random),
    ("prose", (("password '", "identified by"),), r"(?:PASSWORD|IDENTIFIED BY) ('[^'\n]{4,200}')", _is_literal),
    (
        "prose",
        (("密码", "密钥", "口令", "令牌"),),
        r"(?:密码|密钥|口令|令牌) ?[是为:：=] ?([\w!#$%^*@+=.-]+)",
        _is_opaque,
    ),
    (
        "prose",
        (("password is", "token is", "key is"),),
        rf"(?i){_SECRET_NAME.replace('[_-]?', '[ _-]?')} is {_VALUE}",
        _is_opaque,
    ),
)
_CUES = {cue for _, cue_groups, _, _ in _RULES for cues in cue_groups for cue in cues}
