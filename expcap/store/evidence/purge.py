"""After a `forget`: clear the derived files that may hold the erased text, and name the others that still do."""

from __future__ import annotations

import os
import shutil
from collections.abc import Collection, Iterator

from expcap.base.errors import ExpcapError, FormatError
from expcap.store import files, incidents, sessions
from expcap.store.archive import Archive
from expcap.store.database import Database
from expcap.store.evidence.forgotten import Forgotten
from expcap.store.evidence.ledger import FILE_NAME
from expcap.store.evidence.rows import tombstone_name
from expcap.store.identity import checkout_roots
from expcap.store.lessons import patterns
from expcap.store.lessons.drafts import DraftFile
from expcap.store.store import Store
from expcap.store.workspace import LOCAL_RUNTIME, PROJECT_PROMPT


def purge_derived(
    store: Store,
    conversations: Collection[str] = (),
    texts: Forgotten | None = None,
    lesson_ids: Collection[str] = (),
) -> None:
    """Clear what can be made again, and the drafts of `lesson_ids`. Other drafts are a person's work, and stay."""
    texts = texts or Forgotten()
    _purge_sessions(store, conversations, texts)
    store.ledger.catch_up()
    store.ledger.database.rows("VACUUM")  # Deleted rows linger in free pages.
    store.close()
    for name in files.names(store.runtime, ".sqlite3"):
        if name != FILE_NAME:
            Database(os.path.join(store.runtime, name), (), store.warn).discard()
    for root in (store.runtime, store.workspace.path(LOCAL_RUNTIME)):
        _purge_folders(root)
    for lesson_id in lesson_ids:
        DraftFile(store, lesson_id).discard()
    if lesson_ids:
        files.remove(patterns.path(store.workspace, store.environ))
    incidents.clear(store)


def files_holding(
    store: Store, texts: Forgotten, lesson_ids: Collection[str], event_ids: Collection[str], removed: str
) -> list[str]:
    """Return the files that hold or name what is forgotten, and are a person's to edit or delete."""
    found = []
    for path in _persons_files(store):
        try:
            text = files.read_text(path)
        except (FormatError, OSError):
            continue
        is_named = os.path.basename(path).removesuffix(".md") in lesson_ids
        if path != removed and (is_named or texts.is_in(text) or any(lesson_id in text for lesson_id in lesson_ids)):
            found.append(path)
    for folder in (os.path.join(store.runtime, "exports"), store.workspace.root):
        archives = [os.path.join(folder, name) for name in files.names(folder, ".zip")]
        found += [path for path in archives if _archive_holds(path, texts, lesson_ids, event_ids)]
    return sorted(map(store.workspace.relative, found))


def _purge_sessions(store: Store, conversations: Collection[str], texts: Forgotten) -> None:
    """An open turn is not evidence yet, so it stays, without the texts, unless it is of one of `conversations`."""
    for name in sessions.idle_times(store):
        with sessions.Session(store, "", name) as session:
            _, open_turn = sessions.split(session.steps())
            if session.state.conversation in conversations:
                open_turn = []
            session.keep_only(list(map(texts.within(session.state.conversation).scrub_record, open_turn)))
            delivered = session.state.delivered
            kept = [item for item in delivered if not store.ledger.has(tombstone_name(item.partition(" ")[2]))]
            session.update(delivered=tuple(kept))


def _purge_folders(root: str) -> None:
    for folder in ("injections", "vectors", "evidence/unreadable"):
        shutil.rmtree(os.path.join(root, folder), ignore_errors=True)
    reviews = os.path.join(root, "reviews")
    for path in (os.path.join(reviews, name) for name in files.names(reviews)):
        if os.path.isfile(path):  # The dashboard.
            files.remove(path)


def _persons_files(store: Store) -> Iterator[str]:
    folders = [os.path.join(store.runtime, "reviews", "drafts")]
    if store.settings.capsule:
        folders.append(os.path.join(store.settings.capsule, "memory"))
    for root in {store.workspace.root, *checkout_roots(store.runtime).values()}:
        yield from (os.path.join(root, name) for name in (PROJECT_PROMPT, "AGENTS.md"))
        folders.append(os.path.join(root, ".expcap"))
    for folder in folders:
        for parent, _, names in os.walk(folder):
            yield from (os.path.join(parent, name) for name in names)


def _archive_holds(path: str, texts: Forgotten, lesson_ids: Collection[str], event_ids: Collection[str]) -> bool:
    try:
        archive = Archive(path)
    except ExpcapError:
        return False
    for name, contents in archive.files.items():
        lesson_id = os.path.basename(name).removesuffix(".md")
        if lesson_id in lesson_ids or texts.is_in(contents.decode(errors="replace")):
            return True
    return any(event.id in event_ids or texts.is_in_record(event) for event in archive.events())
