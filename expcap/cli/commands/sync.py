"""Exchange evidence with the team's store."""

from __future__ import annotations

from collections import Counter

from expcap.base.errors import UsageError
from expcap.base.types import Json
from expcap.cli.command import Call, Result, command, flag
from expcap.cli.views import terminal
from expcap.cli.views.terminal import bold, dim
from expcap.govern import promote
from expcap.store import team
from expcap.store.team import profile
from expcap.store.team.sync import Sync, preview
from expcap.text.strings import clip, one_line, plural

_MOST_SHOWN = 20
_GIST_KEYS = ("signal", "action", "asset_id", "subject", "task", "goal", "summary", "reason")


@command(
    flag("--dry-run", "show what would leave this machine, and contact nothing"),
    flag("--quiet", "print nothing, and give way to a sync that is already waiting; `status` shows any error"),
)
def sync(call: Call) -> Result:
    """It is safe to interrupt, to repeat, and to run on many machines at once. See docs/teams.md."""
    store = call.store
    if not (team.is_configured(store) or profile.backends(store.settings)):
        if call.args.quiet:
            return Result()
        raise UsageError(
            f"the {store.settings.storage_profile} profile shares nothing; set EXPCAP_STORAGE_PROFILE=hybrid, "
            "and EXPCAP_ASSET_STORE_URI to s3://BUCKET/PREFIX or a folder"
        )
    pools = any(backend.role == profile.EVIDENCE for backend in profile.backends(store.settings))
    if pools and not (store.settings.project_id or store.workspace.config.project_id):
        store.warn("no config names this project, so its clones do not pool; run `expcap install-project` and commit")
    if call.args.dry_run:
        data = {**_context(call), **preview(store)}
        return Result(data=data, text=_preview_text(data))
    tell = (lambda line: None) if call.args.quiet else terminal.progress
    run = Sync(store, lambda: promote.helped_subjects(store.ledger), tell)
    run.run(unless_queued=call.args.quiet)
    if call.args.quiet:
        call.warnings.clear()
        return Result(exit_code=run.failures[0].exit_code if run.failures else 0)
    terminal.progress("")
    call.warnings += [*run.problems, *map(str, run.failures[1:])]
    if run.failures:
        raise run.failures[0]
    data = {**_context(call), **run.result()}
    return Result(data=data, text=_result_text(data))


def _context(call: Call) -> Json:
    store = call.store
    return {
        "dry_run": call.args.dry_run,
        "project_id": store.workspace.project_id,
        "share": store.settings.share,
        "locations": {backend.role: backend.location for backend in profile.backends(store.settings)},
    }


def _result_text(data: Json) -> str:
    done = [f"{verb} {plural(data[verb], 'event')}" for verb in ("pushed", "pulled", "erased") if data[verb]]
    done += [f"{verb} {plural(len(names), 'library lesson')}" for verb, names in data["library"].items() if names]
    return f"{', '.join(done).capitalize() or 'Up to date'}. {dim(', '.join(data['locations'].values()))}"


def _preview_text(data: Json) -> str:
    events, lessons = data["events"], data["library"]["pushed"]
    if not (events or lessons):
        return "Nothing would leave this machine."
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in Counter(item["format"] for item in events).items())
    lines = [bold(f"Would send to {', '.join(data['locations'].values())}:")]
    lines += [f"{plural(len(events), 'event')} ({kinds}), sharing {data['share']}"] if events else []
    for event in events[-_MOST_SHOWN:]:
        gist = event.get("lesson", {}) if event["format"] == "candidate" else {}
        words = " ".join(filter(None, (gist.get("title"), *(event.get(key) for key in _GIST_KEYS))))
        lines.append(clip(f"  {event['id']:24} {one_line(words)}".rstrip(), terminal.width()))
    lines += [f"  and {len(events) - _MOST_SHOWN:,} earlier"] if len(events) > _MOST_SHOWN else []
    lines += [f"library lesson {name}" for name in lessons]
    return "\n".join([*lines, dim("Add --json to read every word. Nothing was sent.")])
