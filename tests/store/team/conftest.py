import pytest
from support.servers import S3, Postgres, Team, on_servers


@pytest.fixture(scope="session")
def s3():
    with S3() as server:
        yield server


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(params=["folder", *on_servers("s3", "s3+postgres")])
def team(request, tmp_path):
    return Team(tmp_path, *(request.getfixturevalue(name) for name in request.param.split("+") if name != "folder"))


@pytest.fixture
def folder_team(tmp_path):
    return Team(tmp_path)
