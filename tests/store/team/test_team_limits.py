"""Servers that lack a feature or push back, and logins that lack a right."""

import itertools
import os
import re
import stat
from contextlib import closing

import pytest
from support.servers import Team, evidence_ids, finish, use

from expcap.store.team.folder import Folder

TASK = "The checkout tests keep timing out"
REQUESTS = itertools.count()


def no_checksums(request):
    return any("checksum" in name.lower() for name in request.headers) and (400, "InvalidArgument")


def no_conditions(request):
    return ("If-Match" in request.headers or "If-None-Match" in request.headers) and (501, "NotImplemented")


def no_versions(request):
    return "?versions" in request.path and (501, "NotImplemented")


def throttling(request):
    return request.command == "PUT" and next(REQUESTS) < 4 and (503, "SlowDown")


@pytest.mark.backends
@pytest.mark.parametrize("refusal", [no_checksums, no_conditions, no_versions, throttling])
def test_a_lesser_s3_server_works(tmp_path, s3, refusal):
    team = Team(tmp_path, s3)
    s3.client.create_bucket(Bucket=(bucket := f"plain-{os.urandom(4).hex()}"))
    s3.client.put_object(Bucket=bucket, Key="library/mocks.md", Body=b"# Start the mocks\n")
    team.uri = f"s3://{bucket}/evidence"
    with s3.behind(refusal) as url:
        one = team.member("one", AWS_ENDPOINT_URL=url, EXPCAP_ASSET_STORE_URI=team.uri)
        finish(one, "A task")
        one.machine.env["EXPCAP_SHARED_ASSET_STORE_URI"] = f"s3://{bucket}/library"
        assert one.json("sync")["pushed"] == 2
        (mirrored,) = one.machine.home.glob(".expcap/libraries/*/mocks.md")
        mirrored.write_text("# Start the mocks first\n")
        assert one.json("sync")["library"]["pushed"] == ["mocks.md"]
        one.run("sync", "--leave")
    assert team.objects() == [("library/mocks.md", b"# Start the mocks first\n")]


@pytest.mark.backends
def test_a_login_that_may_only_read_receives_and_is_told_what_it_lacks(tmp_path, s3):
    team = Team(tmp_path, s3)
    one = team.member("one")
    finish(one, "A task")
    one.run("sync")
    with s3.behind(lambda request: request.command != "GET" and (403, "AccessDenied")) as url:
        two = team.member("two", AWS_ENDPOINT_URL=url)
        finish(two, "Another")
        assert "grant it s3:PutObject" in two.run("sync", code=1).stderr
    assert len(evidence_ids(two)) == 4


@pytest.mark.backends
def test_a_missing_key_that_is_called_forbidden_stops_nothing(tmp_path, s3):
    """AWS answers so to a login that may not list the whole bucket."""
    team = Team(tmp_path, s3)
    with s3.behind(
        lambda request: request.command == "GET" and "/help/" in request.path and (403, "AccessDenied")
    ) as url:
        one = team.member("one", AWS_ENDPOINT_URL=url)
        finish(one, "A task")
        one.run("sync")
        assert one.json("sync", "--leave")["removed"] == 2


@pytest.mark.backends
def test_each_postgres_role_is_given_a_grant_that_works(tmp_path, postgres):
    team = Team(tmp_path, postgres=postgres)
    postgres.sql(team.database, "REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    for name, needed in (("first", "CREATE ON SCHEMA public"), ("second", "DELETE ON expcap_batches")):
        role, uri = postgres.new_role(team.database)
        repo = team.member(name, EXPCAP_STATE_INDEX_URI=uri)
        repo.lesson("mocks", "Checkout tests time out without the mocks")
        use(repo, TASK, "supported_strong")
        said = repo.run("sync", code=1).stderr
        assert needed in said and "login" not in said
        postgres.sql(team.database, re.search("`(GRANT .*)`", said)[1])
        repo.run("sync")
    assert len(team.rows()) == 4
    assert repo.json("sync", "--leave")["removed"] == 2
    postgres.sql(team.database, f"ALTER ROLE {role} SET default_transaction_read_only = on")
    assert "read-only replica" in repo.run("sync", code=1).stderr


@pytest.mark.backends
def test_postgres_takes_a_full_batch_and_text_that_jsonb_refuses(postgres):
    from expcap.store.team.postgres import PostgresPool

    documents = [{"id": str(number), "text": "a\0\\\0 \\u0000 \ud800"} for number in range(1001)]
    with closing(PostgresPool(postgres.new_database(), "the database", "shop", 30)) as pool:
        stored = pool.read(pool.push(documents))
        pool.erase("1", [str(number) for number in range(70_000)])
        assert pool.read("1") == []
    assert [document["text"] for document in stored] == ["a\\ \\u0000 ?"] * 1001


def test_what_one_user_writes_in_a_shared_folder_another_may_rewrite(tmp_path):
    group = os.getegid() + 1 if os.geteuid() == 0 else max(os.getgroups(), default=os.getegid())
    os.chown(tmp_path, -1, group)
    tmp_path.chmod(0o1770)
    Folder(str(tmp_path), "the folder").put("help/shop.json", b"{}")
    made = [path.stat() for path in (tmp_path / "help", tmp_path / "help/shop.json")]
    assert [(stat.S_IMODE(found.st_mode), found.st_gid) for found in made] == [(0o770, group), (0o660, group)]
