"""A pool in Postgres: a row for each event, and a transaction for each batch."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from expcap.base.errors import ExpcapError, UsageError
from expcap.base.types import Json
from expcap.store.team.protocols import MAX_CONNECT_SECONDS, Changed, Contribution, Denied
from expcap.text.redact import MARK
from expcap.text.strings import clip

# Append only. A database records how many of these it has had.
MIGRATIONS = (
    """CREATE TABLE expcap_batches (
        project text, batch bigint, token text NOT NULL, pushed_at timestamptz NOT NULL DEFAULT now(),
        PRIMARY KEY (project, batch));
    CREATE TABLE expcap_events (
        project text, id text, batch bigint NOT NULL, document jsonb NOT NULL, PRIMARY KEY (project, id));
    CREATE INDEX expcap_events_by_batch ON expcap_events (project, batch);
    CREATE TABLE expcap_help (lesson text, project text, PRIMARY KEY (lesson, project))""",
)
_MIGRATIONS_TABLE = (
    "CREATE TABLE IF NOT EXISTS expcap_migrations (version int PRIMARY KEY, at timestamptz DEFAULT now())"
)
_KEEPALIVE_SECONDS = 5
_LONGEST_CAUSE = 160
_LOGIN_SIGNS = ("authentication", "password", "pg_hba", "FATAL:  role ")
_EVENTS_PER_STATEMENT = 100  # So that a full batch fits a server's statement_timeout.
_TABLES = "expcap_batches, expcap_events, expcap_help, expcap_migrations"
_ESCAPED_NUL = re.compile(r"(?<!\\)((?:\\\\)*)\\u0000")
# SQLSTATE codes, which unlike messages are the same in every language.
_NOT_ALLOWED = "42501"
_NO_USABLE_SCHEMA = "3F000"
_CURES = {
    "25006": "name the primary server, not a read-only replica",
    "55P03": "try again when the other sync has ended",
    "57014": "raise statement_timeout for this role",
}


class PostgresPool:
    """Its cursor holds `read`, the last batch pulled, and `newest`, the number and token of the last one seen."""

    def __init__(self, uri: str, label: str, project: str, timeout: int) -> None:
        self.cursor: Json = {}
        self._label = label
        self._project = project
        self._timeout = timeout
        self._migrated = False
        try:
            given = conninfo_to_dict(uri)
        except (psycopg.Error, UnicodeError):  # Its text would quote the URI.
            raise UsageError(f"{label} is not a valid URI; check its options and percent-encoding") from None
        self._password = str(given.get("password") or "")
        defaults = {
            "connect_timeout": min(timeout, MAX_CONNECT_SECONDS),
            "client_encoding": "utf8",
            "keepalives_idle": timeout,
            "keepalives_interval": _KEEPALIVE_SECONDS,
        }
        with self._errors():
            # No prepared statements, which connection poolers lose.
            self._connection = psycopg.connect(autocommit=True, prepare_threshold=None, **(defaults | given))

    def check(self) -> None:
        with self._errors():
            self._layout()

    def close(self) -> None:
        self._connection.close()

    def pull(self) -> Iterator[tuple[str, Sequence[object]]]:
        if newest := self.cursor.get("newest"):
            sql = "SELECT 1 FROM expcap_batches WHERE project = %s AND batch = %s AND token = %s"
            if not self._rows(sql, *newest):
                raise Changed
        sql = "SELECT batch, token FROM expcap_batches WHERE project = %s AND batch > %s ORDER BY batch"
        for number, token in self._rows(sql, self.cursor.get("read", 0)):
            documents = self.read(str(number))
            self._note_newest(number, token)
            self.cursor["read"] = number
            yield str(number), documents

    def push(self, documents: Sequence[Json]) -> str:
        token = os.urandom(8).hex()
        # Batches commit in the order of their numbers, so a reader's cursor never passes one that is still to come.
        with self._exclusively(self._project):
            ((number,),) = self._rows(
                """INSERT INTO expcap_batches SELECT %s, coalesce(max(batch), 0) + 1, %s
                FROM expcap_batches WHERE project = %s RETURNING batch""",
                token,
                self._project,
            )
            for start in range(0, len(documents), _EVENTS_PER_STATEMENT):
                self._rows(
                    """INSERT INTO expcap_events SELECT %s, value->>'id', %s, value
                    FROM jsonb_array_elements(%s::jsonb) ON CONFLICT DO NOTHING""",
                    number,
                    _as_jsonb(documents[start : start + _EVENTS_PER_STATEMENT]),
                )
        self._note_newest(number, token)
        if number == self.cursor.get("read", 0) + 1:
            self.cursor["read"] = number
        return str(number)

    def read(self, batch: str) -> Sequence[object]:
        sql = "SELECT document FROM expcap_events WHERE project = %s AND batch = %s"
        return [document for (document,) in self._rows(sql, int(batch))]

    def erase(self, batch: str, ids: Collection[str]) -> None:
        if ids:
            self._rows("DELETE FROM expcap_events WHERE project = %s AND id = ANY(%s)", list(ids))

    def publish_help(self, lessons: Collection[str]) -> None:
        with self._exclusively(self._project):
            self.limit_help(lessons)
            sql = "INSERT INTO expcap_help (project, lesson) SELECT %s, unnest(%s::text[]) ON CONFLICT DO NOTHING"
            self._rows(sql, list(lessons))

    def projects_helped(self, lessons: Collection[str]) -> set[str]:
        with self._errors():
            if not self._layout():
                return set()
            published = self._connection.execute("SELECT project, lesson FROM expcap_help")
            return {project for project, lesson in published if lesson in lessons}

    def contributions(self) -> Iterator[Contribution]:
        for (number,) in self._rows("SELECT batch FROM expcap_batches WHERE project = %s ORDER BY batch"):
            yield Contribution(str(number), is_own=False, documents=self.read(str(number)))

    def withdraw(self, contribution: str) -> None:
        with self._exclusively(self._project):
            self._rows("DELETE FROM expcap_events WHERE project = %s AND batch = %s", int(contribution))
            self._rows("DELETE FROM expcap_batches WHERE project = %s AND batch = %s", int(contribution))

    def limit_help(self, lessons: Collection[str]) -> None:
        self._rows("DELETE FROM expcap_help WHERE project = %s AND lesson <> ALL(%s::text[])", list(lessons))

    def _note_newest(self, number: int, token: str) -> None:
        """Keep the newest batch's token. A database restored from a backup uses numbers again, but never a token."""
        newest_number, _ = self.cursor.get("newest", (0, ""))
        if number > newest_number:
            self.cursor["newest"] = [number, token]

    def _rows(self, sql: str, *parameters: object) -> list[Any]:
        """Run a statement with the project as its first parameter, so that none can reach another's rows."""
        self._migrate()
        with self._errors():
            result = self._connection.execute(sql, [self._project, *parameters])
            return list(result) if result.description else []

    def _layout(self) -> int:
        """Return how many migrations the database has had. Refuse one that has had more than this release knows."""
        run = self._connection.execute
        # Not to_regclass, whose cache may predate the lock that the caller waited for.
        exists = "SELECT 1 FROM pg_class WHERE relname = 'expcap_migrations' AND pg_table_is_visible(oid)"
        if not run(exists).fetchone():
            return 0
        (layout,) = run("SELECT count(*) FROM expcap_migrations").fetchone()
        known = len(MIGRATIONS)
        if layout > known:
            raise ExpcapError(f"{self._label} has layout {layout} and this expcap reads {known}; upgrade expcap")
        return int(layout)

    def _migrate(self) -> None:
        if self._migrated:
            return
        self._migrated = True
        with self._errors():
            if self._layout() == len(MIGRATIONS):
                return
        with self._exclusively(""):
            run = self._connection.execute
            layout = self._layout()
            if layout == len(MIGRATIONS):
                return  # Another machine was first, and this role may have no right to create.
            (schema,) = run("SELECT quote_ident(coalesce(current_schema(), 'public'))").fetchone()
            with self._errors(needs=f"USAGE, CREATE ON SCHEMA {schema}"):
                run(_MIGRATIONS_TABLE)
                for version in range(layout, len(MIGRATIONS)):
                    run(MIGRATIONS[version])
                    run("INSERT INTO expcap_migrations VALUES (%s)", [version + 1])

    @contextmanager
    def _exclusively(self, name: str) -> Iterator[None]:
        """Run a transaction under a named lock. A laptop that sleeps in one is cut off, and holds nobody up."""
        self._migrate()
        with self._errors(), self._connection.transaction():
            self._connection.execute("SET TRANSACTION ISOLATION LEVEL READ COMMITTED")
            for limit in ("lock_timeout", "idle_in_transaction_session_timeout"):
                self._connection.execute("SELECT set_config(%s, %s, true)", [limit, f"{self._timeout}s"])
            self._connection.execute("SELECT pg_advisory_xact_lock(hashtext('expcap'), hashtext(%s))", [name])
            yield

    @contextmanager
    def _errors(self, needs: str = f"SELECT, INSERT, DELETE ON {_TABLES}") -> Iterator[None]:
        """Translate psycopg's errors. `needs` is what to grant if the server denies a right."""
        try:
            yield
        except psycopg.Error as error:
            raise self._explain(error, needs) from None

    def _explain(self, error: psycopg.Error, needs: str) -> ExpcapError:
        message = str(error)
        if self._password:
            message = message.replace(self._password, MARK)
        first_line = message.partition("\n")[0]
        cause = clip(first_line.rpartition("failed: ")[2].removeprefix("FATAL:").strip(), _LONGEST_CAUSE)
        if error.sqlstate in (_NOT_ALLOWED, _NO_USABLE_SCHEMA):
            role = self._connection.info.user.replace('"', '""')
            return Denied(f'cannot use {self._label}: {cause}; have its owner run `GRANT {needs} TO "{role}"`')
        if "CONNECT privilege" in message:
            return Denied(f"cannot use {self._label}: {cause}; have its owner `GRANT CONNECT` on it to this role")
        if not error.sqlstate and any(sign in message for sign in _LOGIN_SIGNS):
            return ExpcapError(
                f"{self._label} refused the login: {cause}; check the user and the password (or PGPASSWORD)"
            )
        cure = _CURES.get(error.sqlstate, "check the address and the server")
        return ExpcapError(f"cannot use {self._label}: {cause}; {cure}")


def _as_jsonb(documents: Sequence[Json]) -> str:
    """Return JSON without what jsonb cannot hold: the NUL character, and half of a surrogate pair."""
    text = json.dumps(documents, ensure_ascii=False).encode("utf-8", "replace").decode()
    return _ESCAPED_NUL.sub(r"\1", text)
