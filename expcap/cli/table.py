"""Every command, grouped by who uses it. Help reads this table, and only the chosen module is imported."""

# group -> name -> (module.function, summary, example arguments)
GROUPS: dict[str, dict[str, tuple[str, str, str]]] = {
    "Set-up": {
        "insights": (
            "insights.insights",
            "see what your agents keep getting wrong; needs no install",
            "--all-projects",
        ),
        "demo": ("demo.demo", "watch the whole loop in a temporary repository", ""),
        "quickstart": (
            "setup.quickstart",
            "install for your agents, learn from history, check it all",
            "--workspace .",
        ),
        "install-project": ("setup.install_project", "add hooks and prompt files", "--integration-mode claude-hooks"),
        "uninstall-project": (
            "setup.uninstall_project",
            "take the hooks and prompt files out; lessons stay",
            "--dry-run",
        ),
        "install-skill": ("setup.install_skill", "add the agent skills", "--host codex --scope user"),
        "backfill": ("backfill.backfill", "propose lessons from past agent transcripts", "--dry-run"),
        "import": ("import_.import_", "propose lessons from notes, or restore an export", "AGENTS.md"),
        "export": ("export.export", "write lessons and evidence to an archive", "--output lessons.zip"),
        "ingest-docs": ("ingest_docs.ingest_docs", "let recall point at the project's docs", "--path docs"),
    },
    "The agent": {
        "intake": ("intake.intake", "decide whether to clarify, research, ask or go ahead", '"Drop the users table"'),
        "auto-start": (
            "recall.auto_start",
            "recall the lessons for a task, or none",
            '--task "Fix the checkout tests"',
        ),
        "progressive-recall": (
            "recall.progressive_recall",
            "recall again when a task takes a turn",
            '--error "KeyError: region"',
        ),
        "feedback": ("feedback.feedback", "say whether a delivered lesson helped", "--help-signal supported_strong"),
        "auto-finish": (
            "finish.auto_finish",
            "record a task and propose its lesson",
            '--task "Fix CI" --lesson "Run make mocks first"',
        ),
        "save-prior": (
            "save_prior.save_prior",
            "save something that every task considers",
            '--content "Always use pnpm"',
        ),
        "resume-context": ("journal.resume_context", "show rules, lessons and the task's constraints", ""),
        "correction-capture": (
            "journal.correction_capture",
            "record a correction as a constraint on the task",
            '--type correction --expected "Use pnpm" --actual "Ran npm"',
        ),
        "lesson-propose": ("journal.lesson_propose", "write proposals for a pull request", ""),
        "hook": ("serve.hook", "answer one host event; installed hooks call this", "--host claude"),
        "mcp": ("serve.mcp", "serve the agent's tools over MCP on stdio", ""),
    },
    "The reviewer": {
        "curate": ("curate.curate", "have your own model word lessons from the evidence", "--with claude"),
        "review-candidates": ("review.review_candidates", "approve, edit or reject what is waiting", ""),
        "promote": ("promote.promote", "approve a candidate, or raise a lesson's level", "--candidate cand-3f2a"),
        "retire": ("retire.retire", "take a lesson out of use", 'use-pnpm --reason "We moved to bun"'),
        "quarantine": ("retire.quarantine", "withhold a lesson while it is in doubt", 'use-pnpm --reason "Broke CI"'),
        "restore": ("retire.restore", "put a lesson back in use", 'use-pnpm --reason "Checked again"'),
        "merge": ("retire.merge", "make one lesson of duplicates, keeping their record", "use-pnpm pnpm-only"),
        "mute": ("mute.mute", "silence a lesson's warning, or all of them, for yourself", "use-pnpm"),
        "forget": ("forget.forget", "erase a record for good", 'tr-91c4 --reason "Holds a name"'),
        "project-prompt": ("project_prompt.project_prompt", "manage the stable rules in PROJECT_PROMPT.md", "suggest"),
    },
    "Looking": {
        "list": ("listing.list_", "list the lessons and their health", "--state active"),
        "search": ("search.search", "show what a query would recall; records nothing", '"checkout timeout"'),
        "inspect": ("inspect.inspect", "explain an activation, a lesson or any record", "--last"),
        "status": ("status.status", "see where things stand and what to do next", ""),
        "doctor": ("doctor.doctor", "test the hooks, the store and the back ends", "--fix"),
        "dashboard": ("dashboard.dashboard", "write a static HTML report", "--open"),
    },
    "CI": {
        "check": ("checks.check", "lint the lessons, and sum up what a branch changes", ""),
        "verify": ("checks.verify", "run the lessons' check commands", "--timeout 120"),
        "audit-public": ("audits.audit_public", "find what must not be published", "."),
        "audit-cache": ("audits.audit_cache", "find what would break prompt-prefix reuse", "."),
        "check-conflicts": ("audits.check_conflicts", "fail while a conflict is unsettled", "~/capsule"),
    },
    "One step at a time": {
        "ingest": ("finish.ingest", "store a task as a trace", '--task "Fix CI" --lesson "Run make mocks first"'),
        "review": ("finish.review", "turn a trace into an episode", "--input tr-91c4"),
        "extract": ("finish.extract", "propose candidates from an episode", "--episode ep-91c4"),
        "activate": ("recall.auto_start", "recall the lessons for a task, as auto-start does", '--task "Fix CI"'),
    },
    "Capsule": {
        "init": ("capsule.init", "create a private memory capsule", "~/capsule --build"),
        "build": ("capsule.build", "generate its packs and indexes", "~/capsule"),
        "validate": ("capsule.validate", "check that it is whole, current and safe", "~/capsule"),
        "remember": (
            "capsule.remember",
            "add or replace a note",
            '~/capsule --kind user --text "I prefer short answers"',
        ),
        "notes": ("capsule.notes", "list its notes, with their ids, dates and projects", "~/capsule"),
        "remove-note": ("capsule.remove_note", "remove a note that is no longer true", "~/capsule note-standup-3f2a"),
        "place-notes": ("capsule.place_notes", "say which project notes are for", "~/capsule note-deploy-91c4"),
        "route": ("capsule.route", "find the smallest notes for a query", '~/capsule "release steps"'),
        "maintain": ("capsule.maintain", "build, check and audit it", "~/capsule"),
    },
    "Back ends": {
        "sync": ("sync.sync", "exchange evidence with the team's store", "--dry-run"),
        "sync-milvus": ("vectors.sync_milvus", "bring the vector index up to date", "--include-shared"),
        "benchmark-milvus": ("vectors.benchmark_milvus", "compare vector recall with FTS alone", "--sample-size 50"),
    },
}
COMMANDS = {name: entry for group in GROUPS.values() for name, entry in group.items()}
# What `expcap --help` shows.
FIRST_COMMANDS = {
    "Start": ("insights", "demo", "quickstart"),
    "Decide": ("curate", "review-candidates", "retire", "restore"),
    "Look": ("status", "dashboard", "list", "inspect"),
    "Keep it working": ("doctor", "check", "uninstall-project"),
    "Your own memory": ("init", "remember"),
}
