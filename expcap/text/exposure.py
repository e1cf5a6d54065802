"""Which files hold secrets, and which commands print one. What these give has no shape to tell a secret by."""

from __future__ import annotations

import re

from expcap.text.redact import MARK

# A path in lower case, with a slash in front.
CREDENTIAL_FILE = (
    r"/(?:\.env(?:\.(?!.*(?:example|sample|template|dist|defaults))[^/]+)?|(?!example|sample)[^/]+\.env|[._]netrc"
    r"|\.pgpass|\.pypirc|\.git-credentials|\.htpasswd|\.vault-token|id_(?:rsa|dsa|ecdsa|ed25519)|kubeconfig"
    r"|\.?credentials(?:\.(?:json|ya?ml|toml|ini|csv))?|secrets?\.(?:json|ya?ml|toml)|oauth_creds\.json"
    r"|(?:client[_-]secret|service[_-]account)[^/]{0,100}\.json|\.kube/config"
    r"|\.docker/config\.json|[^/]+\.(?:p12|pfx|jks|keystore|kdbx|ppk|key|tfstate))$"
)
# These often hold a secret, but may be published when they do not.
_MAY_HOLD_SECRETS = (
    r"/(?:\.(?:envrc|npmrc|yarnrc\.yml|my\.cnf|s3cfg|dev\.vars|env[*_-][^/]*)|auth\.json|gh/hosts\.yml|environ|shadow"
    r"|[^/]+\.(?:pem|p8|tfvars)|\.?secrets/[^/.]+"
    r"|(?:[^/]*[._-])?(?:secrets?|credentials|passwords?|token|api[_-]?key)"
    r"(?:[._-][^/]*)?\.(?:txt|json|ya?ml|toml|ini|properties)|\.[\w-]*(?:secrets?|password|token|key))$"
)
_NOUNS = r"(?:secrets?|secretsmanager|keyvault|vault|passwords?|passwd|token|credentials?|keys?|apikey)"
_READS = (
    r"(?:get|getenv|read|show|print|view|list|describe|access|export|download|find|lookup|reveal|decrypt|fill|create"
    r"|generate|output|config|auth|select)"
)
# Commands that print secrets without saying so.
_REVEALS = (
    r"(?:^| )(?:op (?:read|inject|item get|signin)|bw (?:get|list|unlock)|(?:go|l)pass |sops |wg genkey"
    r"|(?:gpg2?|age) .*(?:-d|--decrypt)\b|ssm get-parameter|sts (?:assume-role|get-session)|heroku config"
    r"|terraform output|config view .*--raw|compose .{0,100}config$|openssl (?:rand|gen)|--show-token"
    r"|helm .{0,100}get (?:values|all|manifest)|direnv (?:export|dump)|dotenvx? .{0,100}(?:get|list)\b|env:(?:get|list)"
    r"|variables? (?:get|list)|show-environment|appsettings list|get-function-configuration)|^pass [\w-]"
    r"""|(?:^|\b(?:exec|run|ssh|sudo) (?:.{0,200}[ '"])?)"""
    r"""(?:env|printenv|set|export|export -p|declare -[px]|\w+ env:)['"]?$"""
)
# Any program may launch another, but for those whose arguments are only names or text.
_LAUNCHERS = (
    r"^(?:(?!(?:cd|ls|rm|cp|mv|mkdir|echo|grep|rg|find|git|go|make|which|man|venv|virtualenv|activate|install|-k|#) )"
    r"""(?![A-Z][a-z]+ |[=-] )[^\s'"]+ ){0,12}(?:(?<=c )['"])?(?:\S*bin/)?"""
)
# Ordinary words, which print secrets only as a program or its last subcommand.
_LISTS_SECRETS = (
    r"(?:(?:env|printenv)(?: -0)?|export -p|declare -[px]|pass (?:show |otp |generate )?(?:-\S+ )?[\w/.@-]+"
    r"""|(?<= )(?:secrets|variables|vars)(?: -\S+(?: [^\s-]\S*)?){0,8})(?: 2>\S*)?['"]?$"""
)
# A command that stores a variable, up to the end of its name.
_SETS_A_SECRET = (
    r"\b(?:dotenvx?|secrets?|env|variables|heroku config|vault kv){options}[ :](?:--)?(?:set|put|add){options}"
    r"""(?: [\w-]{{1,60}}/\S{{1,100}})? (?P<quote>['"])?(?:[A-Z][\w:]+|[a-z]+[_-][\w-]+|\w+(?==))"""
).format(options=r"(?: -\S{1,60}(?: \S{1,100})??){0,4}")
_VARIABLE = (
    r"(?:PASS(?:WORD|WD|PHRASE)|[A-Z_]PASS|_PWD?|SECRET|TOKEN|KEY|CREDENTIALS?|_PAT|DSN|(?:DATABASE|DB|REDIS|MONGO\w{0,2})_UR[IL])"
    r"(?:_[A-Z\d]{1,20})?\b(?!=)|(?i:(?:\$\{?|printenv |grep -i )\w{0,40}(?:pass(?:word)?|secret|token|key)\b)"
)
# A name need not say that it is a secret's, so one that is printed alone must say that it is not.
_PRINTS_ONE_VARIABLE = (
    r"""\b(?:echo (?:-n )?"?\$\{?|printenv )[A-Z]+_(?!\w*(?:PATH|HOME|DIR|ROOT|FILE|ENV|VERSION|PREFIX|HOST|PORT|NAME"""
    r"""|USER|REGION|PROFILE|SHELL|FLAGS|OPTIONS|OPTS|CODE|STATUS|P?ID)\b)[A-Z\d_]+\}?"?$"""
)
_PRINTS = r"(?i)\b(?:echo|print\w*|puts|log|write-\w+|grep|jq|get\w*|gci)\b|^\$env:"
# These work on a file or a topic, and print none of it.
_PRINTS_NO_SECRET = (
    r"^(?:if )?(?:ls|cp|mv|rm|ln|touch|chmod|mkdir|test|\[+) |\bgit (?:commit|check\S+|switch|branch|add|push)\b"
    r"|\b(?:pytest|jest|vitest|(?:go|cargo|p?npm|yarn|bun|run|make|mvn|gradlew?|dotnet) test|gh (?:pr|issue))\b"
)
_LONGEST_COMMAND = 1000
_ARGUMENT = r"""(?:'[^']*'|"[^"]*"|[^\s'"|;&>])+"""
_HEREDOC = r"(?s)(<<-? ?['\"]?(\w{1,40})\b[^\n]{0,500}\n).*?(\n\t*\2\b|\Z)"


def holds_secrets(path: str) -> bool:
    name = "/" + path[-_LONGEST_COMMAND:].lower().replace("\\", "/")
    return re.search(f"{CREDENTIAL_FILE}|{_MAY_HOLD_SECRETS}", name) is not None


def prints_a_secret(line: str, output: str) -> bool:
    """Return whether a command line names a secret or a file of them, or its output quotes such a file."""
    quoted_files = re.findall(r"(?m)^(?:\+\+\+ |--- |==> )(\S+)|^([\w./-]+):(?:\d+:)?\w+ ?=", output)
    if any(holds_secrets(in_diff or in_search) for in_diff, in_search in quoted_files):
        return True
    if any(map(_prints_a_variable, re.split(r"[\n;|&]", line))):
        return True
    commands = re.split(r"[\n;|&]|\$\(", re.sub(_HEREDOC, r"\1", line))
    return any(_names_a_secret(command.strip(" ()")[:_LONGEST_COMMAND]) for command in commands)


def without_written_secrets(line: str) -> str:
    """Return a command line without the text that it writes to a file or a store of secrets."""
    values = rf"""(?(quote)[^'"\n]*['"]|(?:={_ARGUMENT})?)(?:(?: |\\\n)+(?!2>|\\\n){_ARGUMENT})*"""
    line = re.sub(rf"{_SETS_A_SECRET}(?P<values>{values})", _without_values, line)
    targets = re.findall(r"(?:>|\btee(?: -a)? |-Content )\s?['\"]?([^\s'\";|&<>]+)", line)
    edits_in_place = re.search(r"\b(?:sed|perl) -\w*i", line) and any(map(holds_secrets, _words(line)))
    if not (edits_in_place or any(map(holds_secrets, targets))):
        return line
    line = re.sub(_HEREDOC, rf"\1{MARK}\3", line)
    line = re.sub(rf"\b(echo|printf|Value)(?: +{_ARGUMENT})+", rf"\1 {MARK}", line)
    return re.sub(rf"\b((?:sed|perl)(?: -\S+| '')+) {_ARGUMENT}", rf"\1 {MARK}", line)


def _without_values(match: re.Match[str]) -> str:
    values = match["values"]
    if not values.strip("'\"") or values.startswith(" < "):
        return match[0]
    joint = "=" if values.startswith("=") else " "
    return f"{match[0].removesuffix(values)}{joint}{MARK}{match['quote'] or ''}"


def _prints_a_variable(command: str) -> bool:
    return bool(re.search(_VARIABLE, command) and re.search(_PRINTS, command.strip()))


def _names_a_secret(command: str) -> bool:
    revealing = (_REVEALS, _LAUNCHERS + _LISTS_SECRETS, _PRINTS_ONE_VARIABLE, _SETS_A_SECRET)
    if any(re.search(pattern, command) for pattern in revealing):
        return True
    if re.search(_PRINTS_NO_SECRET, command):
        return False
    words = _words(re.sub(r"--env-file[ =]\S+| -i \S+id_\w+|(?:process|meta|os)\.env", " ", command))
    if any(holds_secrets(word) for word in words if "." in word or "/" in word):
        return True
    # Prose says "get the token" too, so quoted sentences do not count, nor do file names.
    plain = re.sub(r"""(?<!-c )(?:"[^"]* [^"]*"|'[^']* [^']*')|\S+\.\w{1,4}\b""", "", command)
    parts = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", plain).lower()
    return bool(re.search(rf"\b{_NOUNS}\b", parts) and re.search(rf"\b{_READS}\b", parts))


def _words(command: str) -> list[str]:
    return re.findall(r"""[^\s'"`=<>(),;|&:]+""", command)
