"""The agent clients that expcap knows, with the facts about each that layers below `hosts/` need.

How a host runs hooks and writes transcripts is in its folder, `expcap/hosts/NAME/`.
"""

from __future__ import annotations

from expcap.base.record import Record


class Host(Record):
    name: str
    title: str
    agent_variables: tuple[str, ...]  # Any of these shows that a shell is its agent's.
    conversation_variable: str
    project_variable: str = ""  # Holds the project's folder.
    instruction_files: tuple[str, ...]  # What it reads at the start, from the project's root. The main one is first.
    private_logs: tuple[str, ...]  # Files and folders (ending in a slash) that hold what the user said to it.
    in_project: str = ""  # Its settings folder, where that is not a dot and its name.
    in_home: str = ""

    @property
    def folder(self) -> str:
        """Its settings folder in a project."""
        return self.in_project or f".{self.name}"

    @property
    def home_folder(self) -> str:
        """Its settings folder in the user's home."""
        return self.in_home or f".{self.name}"


HOSTS = {
    "claude": Host(
        name="claude",
        title="Claude Code",
        agent_variables=("CLAUDECODE", "CLAUDE_CODE_SESSION_ID"),
        conversation_variable="CLAUDE_CODE_SESSION_ID",
        project_variable="CLAUDE_PROJECT_DIR",
        instruction_files=("CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md"),
        private_logs=(".claude/projects/", ".claude/history.jsonl"),
    ),
    "codex": Host(
        name="codex",
        title="Codex",
        agent_variables=("CODEX_CI", "CODEX_SESSION_ID", "CODEX_THREAD_ID", "CODEX_TOOL_CALL_ID", "CODEX_VERSION"),
        conversation_variable="CODEX_THREAD_ID",
        instruction_files=("AGENTS.md", "AGENTS.override.md"),
        private_logs=(".codex/sessions/", ".codex/archived_sessions/", ".codex/history.jsonl"),
    ),
    "gemini": Host(
        name="gemini",
        title="Gemini CLI",
        agent_variables=("GEMINI_CLI", "GEMINI_CLI_IN_SHELL"),
        conversation_variable="GEMINI_SESSION_ID",
        project_variable="GEMINI_PROJECT_DIR",
        instruction_files=("GEMINI.md",),
        private_logs=(".gemini/tmp/",),
    ),
    "copilot": Host(
        name="copilot",
        title="Copilot CLI",
        agent_variables=("COPILOT_CLI", "COPILOT_AGENT", "COPILOT_AGENT_SESSION_ID"),
        conversation_variable="COPILOT_AGENT_SESSION_ID",
        project_variable="COPILOT_PROJECT_DIR",
        instruction_files=("AGENTS.md", ".github/copilot-instructions.md"),
        private_logs=(".copilot/session-state/",),
        in_project=".github",
    ),
    "opencode": Host(
        name="opencode",
        title="OpenCode",
        agent_variables=("OPENCODE", "OPENCODE_PID"),
        conversation_variable="OPENCODE_SESSION_ID",
        instruction_files=("AGENTS.md",),
        private_logs=(".local/share/opencode/",),
        in_home=".config/opencode",
    ),
}
