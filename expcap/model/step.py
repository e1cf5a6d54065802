"""One thing that happened in a conversation, in terms that are the same for every host."""

from __future__ import annotations

from expcap.base.record import Record
from expcap.base.types import Literal
from expcap.text.redact import sanitize

StepKind = Literal["prompt", "reply", "command", "edit", "read", "rejection", "delivery", "stop"]
StepStatus = Literal["passed", "failed", "unknown"]
MAX_TEXT = 4000
MAX_OUTPUT = 6000
MAX_DIFF = 2000
MAX_PATHS = 50
# A step with none of these neither prints a secret nor edits a file of them, which spares most hooks a module.
_SIGNS_OF_SECRETS = (
    *("env", "secret", "pass", "pwd", "_pw", "token", "key", "cred", "vault", "auth.json", "_pat", "dsn", "_ur", "id_"),
    *("netrc", "npmrc", "pypirc", "yarnrc", ".cnf", "s3cfg", ".vars", "kube/", "config", "account", "hosts.yml"),
    *("shadow", "appsettings", " variable", " vars", "helm ", "echo $", 'echo "$', "echo -n "),
    *(".pem", ".p8", ".p12", ".pfx", ".jks", ".kdbx", ".ppk", ".tf", " op ", "(op ", "bw ", "sops ", "gpg", " age "),
    *(" ssm ", " sts ", "terraform output", "openssl", " set |", " export |", " export -p", "declare -"),
)


class Step(Record):
    """`kind` says what `text` holds.

    prompt     the person's words
    reply      the agent's words
    command    a shell command, with its `output`
    edit       nothing; see `paths` and `diff` (lines starting with - or +)
    read       nothing; see `paths`
    rejection  what the person said in refusing a tool call, which `output` describes
    delivery   the id of an activation
    stop       nothing; it marks the end of a turn in a hook's own record
    """

    kind: StepKind
    text: str = ""
    output: str = ""
    status: StepStatus = "unknown"  # As the host reported it.
    paths: tuple[str, ...] = ()
    diff: str = ""
    id: str = ""  # The host's own id, which a forked conversation keeps.
    line: int = 0  # Of the result or the words, in the transcript.
    at: str = ""  # When a prompt was given, if that is known.
    agent: str = ""  # Set for a subagent's steps.
    escalated: bool = False  # Run outside the host's sandbox.
    cwd: str = ""  # The folder a command started in, if the host says.

    def without_exposed_secrets(self) -> Step:
        """Return it without the output of a command that names a secret, or what it wrote to a file of them."""
        command = self.output if self.kind == "rejection" else self.text
        named = " ".join(("", command, "|", *self.paths)).lower().replace("venv", "")
        has_sign = ".env" in self.output or any(map(named.__contains__, _SIGNS_OF_SECRETS))
        if self.kind not in ("command", "edit", "rejection") or not has_sign:
            return self
        from expcap.text import exposure

        if self.kind == "rejection":
            return self.replace(output=exposure.without_written_secrets(command))
        if self.kind == "edit":
            return self.replace(diff="") if any(map(exposure.holds_secrets, self.paths)) else self
        output = "" if exposure.prints_a_secret(command, self.output) else self.output
        return self.replace(text=exposure.without_written_secrets(command), output=output)

    def storable(self) -> Step:
        """Return it redacted and within the size limits."""
        step = self.without_exposed_secrets()
        return step.replace(
            text=sanitize(step.text, MAX_TEXT),
            output=sanitize(step.output, MAX_OUTPUT),
            diff=sanitize(step.diff, MAX_DIFF),
            paths=tuple(sanitize(path, MAX_TEXT) for path in step.paths[:MAX_PATHS]),
        )
