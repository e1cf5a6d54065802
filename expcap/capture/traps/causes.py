"""Why a command failed, as far as its output says: the surroundings it ran in, a lint rule, or the code itself."""

from __future__ import annotations

import re
from collections import Counter

from expcap.base.record import Record
from expcap.text.signature import ErrorText, normalize, readable, signature, spoken_lines
from expcap.text.strings import clip, clip_middle, printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

_SCANNED = 12_000
_MAX_LINE = 500
_BRIEF = 80
_MAX_QUOTE = 120

# Tried in this order, in lower case; `*` is any short stretch of a line. Each outlasts the task at hand.
_SURROUNDINGS = {
    "program": """command not found | sh: *: not found | is not recognized as | executable*not found | failed to spawn
        | env: *: no such file | python was not found | 不是内部或外部命令 | 无法将*识别为 | 未找到命令""",
    "usage": """unknown command | unknown subcommand | unknown option | unknown flag | unknown shorthand
        | unknown primary | unknown switch | unknown argument | unrecogni*command | unrecogni*option | unrecogni*flag
        | unrecogni*argument | invalid option | illegal option | bad option | unexpected argument | no such option
        | no such command | is not a * command | missing script | no rule to make target | script not found
        | command "*" not found | task '*' not found | flag provided but not defined | unsupported url type
        | configured to use | use * for installation | externally-managed | no matches found | not a tty
        | not a valid statement separator | sed: 1: " | requires the feature | parameter cannot be found
        | running scripts is disabled | no task * found | is being deprecated | commit-msg | may not be empty""",
    "folder": """could not read package.json | enoent*package.json | find*package.json | no package.json
        | could not find*cargo.toml | find*pyproject.toml | no *pyproject.toml* found | go.mod file not found
        | main module | no makefile found | no pom in this | could not locate gemfile | does not contain a gradle build
        | no configuration file provided""",
    "permission": """operation not permitted | permission denied | read-only file system | eacces | eperm: | erofs
        | access is denied | dubious ownership | unauthorized: | authentication failed | authentication required
        | 拒绝访问 | 权限不够""",
    "network": """no such host | could not resolve host | name resolution | getaddrinfo | network is unreachable
        | certificate verify | signed certificate | error connecting to | nodename nor servname | unknownhost
        | etimedout""",
    "service": """connection refused | connectionrefused | econnrefused | cannot connect | could not connect
        | can't connect | failed to connect | daemon is not running | already in use | already allocated
        | relation "*" does not exist | database "*" does not exist | role "*" does not exist | no such table
        | pending migration | could not translate host | valid docker environment | cannot open display
        | missing x server | 拒绝连接""",
    "dependency": """no module named | cannot find module | cannot find package | module_not_found | unable to resolve
        | is not installed | go.sum entry | inconsistent vendoring | updates to go.mod needed | library not loaded
        | cannot open shared object | pkg-config | .h: no such file | .h' file not found | linker * not found
        | executable doesn't exist | outdated_lockfile | could not resolve dependencies | could not find artifact
        | did not initialize | node_module_version | no matching manifest | already activated""",
    "setting": """environment variable | env var | is not set | must be set | java_home | improperlyconfigured
        | unsupportedclass | unsupported class file | unsupported engine | invalid target release | requires python
        | invalid source release | release version * not supported | requires a different python | requires go
        | requires node | requires rustc | requires java | requires cgo | engine * is incompatible | err_ossl
        | heap out of memory | outofmemoryerror | codec can't | on the nightly | exec format error | filename too long
        | tell me who you are | build constraints exclude | keyerror: '*_url' | keyerror: '*_key'""",
    "file": "no such file or directory | cannot find the file | cannot find the path | 没有那个文件",
}
_SIGNS = [
    (kind, " ".join(sign.split()).split("*")) for kind, signs in _SURROUNDINGS.items() for sign in signs.split("|")
]
# Lines that quote the project's source or a test's expectations are not what the program said.
_QUOTATION = r"(?i) {4}|>  |\s*\d+ *\||.*(?:assert|expected:)"
# The ways in which linters print a rule beside its message.
_RULES = (
    r"(?m):\d+:\d+: (?P<message>[^\n]{5,300}) \((?P<rule>[a-z][\w-]+)\)$",
    r"(?m)(?::\d+:\d+: |^)(?P<rule>[A-Z]{1,5}\d{3,4}):? (?:\[\*\] )?(?P<message>[^\n]{5,300})",
    r"(?m)^ +\d+:\d+ +error +(?P<message>\S[^\n]{4,300}?)  +(?P<rule>[@\w/-]+)$",
    r"(?m):\d+:\d+ lint/\w+/(?P<rule>\w+)[^\n]*\n\s*[×✖] (?P<message>[^\n]{5,300})",
    r"(?m)^error: (?P<message>[^\n]{5,300})(?:\n(?!error)[^\n]*){1,20}?index\.html#(?P<rule>\w+)",
    r"(?m)^\[(?:ERROR|WARN)\] \S{1,300}:\[?\d+\S* (?P<message>[^\n]{5,300}) \[(?P<rule>[A-Z]\w+)\]$",
)
_EVERY_LINTER_SAYS = (
    r"(?i)unused|never used|not used|undefined|not defined|typecheck|fmt$|format|prettier|goimports|organize|sorted"
    r"|import.order|too long|whitespace|blank line|indent|semicolon|spell|ineffassign|syntax|^TS\d"
)
_PRESCRIBES = r"(?i)\b(?:instead|replaced? (?:by|with)|prefer|banned|forbidden|not allowed|restricted|disallowed)\b"


class Cause(Record):
    kind: str = ""  # A key of _SURROUNDINGS, or rule. Empty when the code itself is at fault.
    line: str = ""  # The output's own words for it.
    phrase: str = ""  # Those of them that gave the kind away, or the name of the rule.

    @property
    def is_surroundings(self) -> bool:
        return self.kind in _SURROUNDINGS

    def is_same(self, other: Cause) -> bool:
        if self.kind in ("permission", "network", "rule"):  # Which file or host is hit first is chance.
            return self.phrase == other.phrase
        return normalize(self.line) == normalize(other.line)

    def quote(self, triggers: Sequence[str]) -> str:
        """Brief, and with no backticks, so that no part of a tool's output can pass for a command to run."""
        text = re.sub(r"\S{45,}(?<![:,'\"])", "…", _untagged(self.line))
        if triggers and self.kind != "rule" and text.lower().find(self.phrase) + len(self.phrase) > _BRIEF:
            text = triggers[0] if self.phrase in triggers[0].lower() else f"{clip(triggers[0], _BRIEF)} … {self.phrase}"
        return '"' + clip(text.replace("`", "'").replace('"', "'"), _MAX_QUOTE).rstrip(".:") + '"'

    def triggers(self, output: str, particulars: Sequence[str]) -> tuple[str, ...]:
        """The part of the error that will read the same next time. `particulars` are this one command's operands."""
        line = re.sub(r"(?<=\.\.\./)[^\s:]{30,}", "*", _untagged(self.line))
        if missing := re.fullmatch(r"([\w.+-]+): (?:command )?not found|command not found: ([\w.+-]+)", line):
            name = missing[1] or missing[2]  # Each shell has its own way to say it.
            return tuple(dict.fromkeys((line, f"{name}: command not found", f"command not found: {name}")))
        incidental = self.kind in ("permission", "network")
        runs: list[list[str]] = [[]]
        for word in line.split():
            is_particular = self.kind not in ("usage", "rule") and any(
                name in word for name in particulars if name.strip("./")[3:]
            )
            if "://" in word or is_particular or (incidental and "/" in word and "./" not in word):
                runs.append([])
            else:
                runs[-1].append(word)
        parts = sorted(map(" ".join, runs), key=lambda part: (self.phrase not in part.lower(), -len(part)))
        found = (signature(re.sub(r"(?: at| in| for| to| from|[:,])$", "", part)) for part in (*parts, line))
        portable = (part for part in found if len(normalize(part).split()) >= 3 and ErrorText(output).matches(part))
        error = next(portable, "") or signature(self.line) or signature(output)
        return (error,) if error else ()


def diagnose(output: str, *, linting: bool = False) -> Cause:
    text = printable(clip_middle(output, _SCANNED))
    if linting and (rule := _rule(text)):
        return rule
    lower = text.lower()
    signs = [(kind, parts) for kind, parts in _SIGNS if parts[0] in lower and parts[-1] in lower]
    lines = [line[:_MAX_LINE] for line in spoken_lines(text)] if signs else []
    for kind, parts in signs:
        for line in (line for line in lines if parts[0] in line.lower()):
            found = re.search(".{0,60}?".join(map(re.escape, parts)), line.lower())
            if found and not re.match(_QUOTATION, line):
                return Cause(kind=kind, line=line.strip(), phrase=found[0])
    return Cause(line=signature(text))


def _untagged(line: str) -> str:
    """Without the mark that a shell or a task runner puts before it."""
    return readable(re.sub(r"^(?:\[[\w:.-]+\] |> |\S*sh:\d+: |\S*sh: (?!\d|line ))", "", line))


def _rule(output: str) -> Cause | None:
    """The rule that says most about this project: one that prescribes a way, or else the one broken most."""
    found = (hit for pattern in _RULES for hit in re.finditer(pattern, output))
    hits = [
        Cause(kind="rule", line=re.sub(r" in Test\w+$", "", hit["message"].strip()), phrase=hit["rule"])
        for hit in found
        if not any(re.search(_EVERY_LINTER_SAYS, part) for part in hit.groups())
    ]
    counts = Counter(hit.phrase for hit in hits)
    return max(hits, key=lambda hit: (bool(re.search(_PRESCRIBES, hit.line)), counts[hit.phrase]), default=None)
