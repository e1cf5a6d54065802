"""Why a command failed, as far as its output says: the surroundings it ran in, a lint rule, or the code itself."""

from __future__ import annotations

import re

from expcap.model.record import Record
from expcap.model.signature import ErrorText, normalize, signature
from expcap.model.text import clip, clip_middle, printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

_SCANNED = 12_000
_MAX_LINE = 500
_MAX_QUOTE = 120

# Matched in lower case, in this order. Each names something that is still true after the task at hand is done.
_SURROUNDINGS = {
    "program": r"command not found|sh: (?:\d+: )?\S+ not found|is not recognized as |executable file not found"
    r"|executable \S+ not found|failed to spawn|env: \S+ no such file|python was not found|不是内部或外部命令|无法将.{1,60}识别为"
    r"|未找到命令",
    "usage": r"(?:unknown|unrecogni[sz]ed|invalid|illegal|unexpected|no such|bad) (?:sub)?(?:command|option|flag|argument"
    r"|shorthand|primary|switch)|is not a \w+ command|missing script|no rule to make target|(?:command|script|task) \S+ "
    r"not found|flag provided but not defined|unsupported ?protocol|configured to use|use \S+ for installation"
    r"|externally.managed|no matches found|not a valid statement separator|^sed: \d+: \"|not a tty|requires the feature"
    r"|parameter cannot be found|running scripts is disabled",
    "folder": r"(?:could not (?:find|read|locate)|cannot find|no|enoent\b) ?.{0,120}(?:package\.json|cargo\.toml|go\.mod"
    r"|pyproject\.toml|gemfile|main module|makefile found|pom in this)|go\.mod file not found|no configuration file provided"
    r"|does not contain (?:a gradle build|main module)",
    "permission": r"operation not permitted|permission denied|read-only file system|\be(?:acces|perm|rofs)\b"
    r"|access is denied|dubious ownership|unauthorized|authentication (?:failed|required)|拒绝访问|权限不够",
    "network": r"no such host|could not resolve host|name resolution|enotfound|eai_again|network is unreachable"
    r"|certificate.verify|self.signed certificate|error connecting to|nodename nor servname|unknownhost|etimedout",
    "service": r"connection ?refused|econnrefused|(?:cannot|could not|can't|failed to) connect|daemon (?:is not )?running"
    r"|already (?:in use|allocated)|eaddrinuse|(?:relation|database|role|table) \S+ does not exist|no such table"
    r"|pending migration|valid docker environment|cannot open display|missing x server|拒绝连接",
    "dependency": r"no module named|cannot find (?:module|package)|module_not_found|eresolve|is not installed|go\.sum entry"
    r"|inconsistent vendoring|updates to go\.mod needed|cannot open shared object|library not loaded|pkg.config"
    r"|\.h'?:? (?:no such file|file not found)|linker \S+ not found|executable doesn't exist|outdated.lockfile"
    r"|could not (?:resolve dependencies|find artifact)|did not initialize|node_module_version|no matching manifest",
    "setting": r"environment variable|env var|(?:is not|must be) set\b|keyerror: '[a-z0-9]+_[a-z0-9_]+'(?=\n)|java_home"
    r"|improperlyconfigured|unsupported ?(?:class|engine)|invalid (?:target|source) release|release version \d+ not"
    r"|requires (?:a different )?(?:python|node|go|rustc|java|cgo)|engine \S+ is incompatible|heap out of memory"
    r"|outofmemoryerror|err_ossl|codec can't (?:en|de)code|only accepted on the nightly|exec format error"
    r"|tell me who you are|filename too long|failing loading",
    "file": r"no such file or directory|cannot find the (?:file|path)|没有那个文件",
}
# The ways in which linters print a rule beside its message.
_RULES = (
    r"(?m):\d+:\d+: (?P<message>[^\n]{5,300}) \((?P<rule>[a-z][\w-]+)\)$",
    r"(?m)(?::\d+:\d+: |^)(?P<rule>[A-Z]{1,5}\d{3,4}):? (?:\[\*\] )?(?P<message>[^\n]{5,300})",
    r"(?m)^ +\d+:\d+ +error +(?P<message>\S[^\n]{4,300}?)  +(?P<rule>[@\w/-]+)$",
    r"(?m):\d+:\d+ (?P<rule>lint/[\w/]+)[^\n]*\n\s*[×✖] (?P<message>[^\n]{5,300})",
    r"(?m)^error: (?P<message>[^\n]{5,300})(?:\n(?!error)[^\n]*){1,20}?index\.html#(?P<rule>\w+)",
    r"(?m)^\[(?:ERROR|WARN)\] \S+:\[?\d+\S* (?P<message>[^\n]{5,300}) \[(?P<rule>[A-Z]\w+)\]$",
)
_EVERY_LINTER_SAYS = (
    r"(?i)unused|never used|not used|undefined|not defined|typecheck|fmt|format|prettier|imports|sorted|too long"
    r"|whitespace|blank line|indent|semicolon|spell|ineffassign|syntax"
)
_PRESCRIBES = r"(?i)\b(?:instead|replaced? (?:by|with)|prefer|banned|forbidden|not allowed|restricted|disallowed)\b"


class Cause(Record):
    kind: str = ""  # A key of _SURROUNDINGS, or rule. Empty when the code itself is at fault.
    line: str = ""  # The output's own words for it.
    phrase: str = ""  # Those of them that gave the kind away, or the name of the rule.

    @property
    def is_surroundings(self) -> bool:
        return self.kind in _SURROUNDINGS

    def is_in(self, other: Cause) -> bool:
        """Whether another failure is this one again."""
        if self.kind in ("permission", "network", "rule"):  # Which file or host is hit first is chance.
            return self.phrase == other.phrase
        return normalize(self.line) == normalize(other.line)


def diagnose(output: str, *, linting: bool = False) -> Cause:
    text = printable(clip_middle(output, _SCANNED))
    if linting and (rule := _rule(text)):
        return rule
    # Source code that a traceback quotes is indented or marked, and is not what the program said.
    lines = [line[:_MAX_LINE] for line in text.split("\n") if line.strip() and not re.match(r" {4}|>|\s*\d+ *\|", line)]
    lower = "\n".join(line.lower() for line in lines) + "\n"
    for kind, pattern in _SURROUNDINGS.items():
        if found := re.search(pattern, lower, re.MULTILINE):
            line = lines[lower.count("\n", 0, found.start())]
            if not re.search(r"(?i)assert|expected:", line) and not (
                found[0].startswith("keyerror") and line[-3:-2].islower()
            ):
                return Cause(kind=kind, line=line.strip(), phrase=found[0])
    return Cause(line=signature(text))


def portable(cause: Cause, output: str, particulars: Sequence[str]) -> str:
    """The part of the error that will read the same next time. `particulars` are the operands of this one command."""
    if cause.kind == "rule":
        return signature(cause.line)
    incidental = cause.kind in ("permission", "network")
    runs: list[list[str]] = [[]]
    for word in re.sub(r"^\[[\w:.-]+\] ", "", cause.line).split():
        is_particular = cause.kind != "usage" and any(len(name) > 3 and name in word for name in particulars)
        if (
            "://" in word
            or is_particular
            or (incidental and "/" in word.strip("\"'").lstrip("./")[:1] + _relative(word))
        ):
            runs.append([])
        else:
            runs[-1].append(word)
    parts = sorted((" ".join(run) for run in runs), key=lambda part: (cause.phrase not in part.lower(), -len(part)))
    text = ErrorText(output)
    for part in parts:
        start = max(0, part.lower().find(cause.phrase) - _MAX_QUOTE // 2) if len(part) > _MAX_QUOTE else 0
        found = signature(f"{part[start:].partition(' ')[2] if start else part}".rstrip(":,"))
        if len(normalize(found).split()) >= 3 and text.matches(found):
            return found
    return signature(cause.line) or signature(output)


def quoted(error: str) -> str:
    """Brief, and with no backticks, so that no part of a tool's output can pass for a command to run."""
    return '"' + clip(error.replace("`", "'").replace('"', "'"), _MAX_QUOTE).rstrip(".:") + '"'


def _relative(word: str) -> str:
    """Signatures already leave out absolute paths, but take a name such as refs/heads/topic for words."""
    return "" if word.lstrip("\"'").startswith(("/", ".")) else word


def _rule(output: str) -> Cause | None:
    """The rule that says most about this project: one that prescribes a way, or else one broken more than once."""
    hits = [hit for pattern in _RULES for hit in re.finditer(pattern, output)]
    hits = [hit for hit in hits if not re.search(_EVERY_LINTER_SAYS, f"{hit['rule']} {hit['message']}")]
    rules = [hit["rule"] for hit in hits]
    telling = [hit for hit in hits if re.search(_PRESCRIBES, hit["message"])]
    telling += [hit for hit in hits if rules.count(hit["rule"]) > 1]
    if not hits:
        return None
    hit = (telling or hits)[0]
    return Cause(kind="rule" if telling else "stray rule", line=hit["message"].strip(), phrase=hit["rule"])
