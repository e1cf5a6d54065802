"""One contract for every engine."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from support.servers import on_servers

from expcap.base.errors import ExpcapError, FormatError
from expcap.store.team.batches import ObjectPool
from expcap.store.team.folder import Folder
from expcap.store.team.protocols import MAX_OBJECT_BYTES, Changed


def new_objects(kind, request):
    if kind == "folder":
        return Folder(str(request.getfixturevalue("tmp_path") / os.urandom(4).hex()), "the folder")
    from expcap.store.team import s3 as engine

    server = request.getfixturevalue("s3")
    monkeypatch = request.getfixturevalue("monkeypatch")
    for name in [name for name in os.environ if name.upper().startswith("AWS_") or name.upper().endswith("_PROXY")]:
        monkeypatch.delenv(name)
    for name, value in server.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(engine, "PAGE", 3)
    return engine.Bucket(f"{server.new_bucket()}/some/prefix/", "the bucket", 30)


@pytest.fixture(params=["folder", *on_servers("s3")])
def objects(request):
    return new_objects(request.param, request)


@pytest.fixture(params=["folder", *on_servers("s3", "postgres")])
def new_store(request):
    """Return a maker of empty stores. Each is a function that opens a project's pool, as another machine would."""
    opened = []

    def new():
        if request.param != "postgres":
            objects = new_objects(request.param, request)
            return lambda project="shop": ObjectPool(objects, project)
        from expcap.store.team.postgres import PostgresPool

        uri = request.getfixturevalue("postgres").new_database()

        def connect(project="shop"):
            pool = PostgresPool(uri, "the database", project, 30)
            opened.append(pool)
            return pool

        return connect

    yield new
    for pool in opened:
        pool.close()


@pytest.fixture
def connect(new_store):
    return new_store()


def pulled(pool):
    return sorted(document["id"] for _, documents in pool.pull() for document in documents)


def push(pool, *ids):
    pulled(pool)
    return pool.push([{"id": name} for name in ids])


def test_objects_are_stored_listed_in_pages_and_deleted(objects):
    objects.check()
    assert (objects.get("a/missing"), objects.names("a/"), objects.versions("")) == (None, [], {})
    names = [f"{number:02}.json" for number in range(10)]
    versions = {name: objects.put(f"a/{name}", name.encode()) for name in names}
    objects.put("a/deeper/x", b"")
    objects.put("ab", "é".encode())
    assert objects.versions("a/") == versions
    assert objects.names("a/", after="03.json") == names[4:]
    assert (objects.names(""), objects.get("ab")) == (["ab"], "é".encode())
    objects.delete("a/00.json")
    objects.delete("a/00.json")
    assert objects.names("a/") == names[1:]


def test_a_conditional_write_never_covers_another(objects):
    first = objects.put("lesson.md", b"one", over="")
    second = objects.put("lesson.md", b"two", over=first)
    for stale in ("", first):
        with pytest.raises(Changed):
            objects.put("lesson.md", b"three", over=stale)
    objects.drop_history("lesson.md")
    assert (objects.get("lesson.md"), objects.versions("")) == (b"two", {"lesson.md": second})


def test_an_oversized_object_is_refused(objects):
    objects.put("big", bytes(MAX_OBJECT_BYTES + 1))
    with pytest.raises(FormatError, match="limit"):
        objects.get("big")


def test_each_batch_is_pulled_once_and_whole(connect):
    writer, reader = connect(), connect()
    document = {"id": "a", "text": "校验 '; DROP TABLE x; -- %s \\", "nested": [{"n": 1.5}]}
    pulled(writer)
    batch = writer.push([document])
    assert list(reader.pull()) == [(batch, [document])]
    push(writer, "b", "c")
    assert (pulled(reader), pulled(reader), pulled(writer)) == (["b", "c"], [], [])


def test_a_saved_cursor_resumes_an_interrupted_pull(connect):
    writer, reader, resumed = connect(), connect(), connect()
    for name in "abcde":
        push(writer, name)
    next(reader.pull())
    resumed.cursor = json.loads(json.dumps(reader.cursor))
    assert pulled(resumed) == list("bcde")


def test_a_reader_misses_nothing_among_parallel_writers(connect):
    def write(writer):
        pool = connect()
        for number in range(5):
            push(pool, f"{writer}-{number}")

    reader = connect()
    seen = []
    with ThreadPoolExecutor(6) as threads:
        writing = [threads.submit(write, writer) for writer in range(6)]
        while not all(future.done() for future in writing):
            seen += pulled(reader)
    assert [future.result() for future in writing] == [None] * 6
    assert sorted(seen + pulled(reader)) == [f"{writer}-{number}" for writer in range(6) for number in range(5)]


def test_erasing_spares_the_rest_and_projects_stay_apart(connect):
    batch = push(connect(), "a", "b")
    push(connect("shop-2"), "a", "z")
    connect().erase(batch, {"a", "z"})
    assert connect().read(batch) == [{"id": "b"}]
    assert (pulled(connect()), pulled(connect("shop-2")), pulled(connect("sho"))) == (["b"], ["a", "z"], [])


def test_help_is_seen_across_projects_until_it_is_withdrawn(connect):
    connect("shop").publish_help(["x", "y"])
    connect("blog").publish_help(["y"])
    assert connect("wiki").projects_helped(["y", "q"]) == {"shop", "blog"}
    connect("shop").publish_help([])
    assert connect("wiki").projects_helped(["x", "y"]) == {"blog"}


def test_a_store_that_was_replaced_is_noticed(new_store):
    before, after = new_store()(), new_store()()
    push(before, "a")
    push(after, "b")
    after.cursor = before.cursor
    with pytest.raises(Changed):
        pulled(after)


@pytest.mark.backends
def test_postgres_migrates_in_order_and_refuses_a_newer_layout(postgres, monkeypatch):
    from expcap.store.team import postgres as engine

    uri = postgres.new_database()

    def connect():
        return closing(engine.PostgresPool(uri, "the database", "shop", 30))

    with connect() as pool:
        push(pool, "a")
        with pytest.raises(ExpcapError):
            pool.push([{"id": "b"}, {"no id": True}])
    with monkeypatch.context() as patch:
        patch.setattr(engine, "MIGRATIONS", (*engine.MIGRATIONS, "ALTER TABLE expcap_events ADD later text"))
        with connect() as pool:
            assert [documents for _, documents in pool.pull()] == [[{"id": "a"}]]  # None of the failed batch.
    assert postgres.sql(uri, "SELECT later FROM expcap_events") == [(None,)]
    with connect() as pool, pytest.raises(ExpcapError, match="upgrade expcap"):
        pulled(pool)
