"""Real PostgreSQL and S3 servers on 127.0.0.1, and teams of machines that share a store on them."""

import glob
import json
import os
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from support.harness import ROOT, Machine, made_up

# Work done with these settings lands in the same runtime root, and starts no sync in the background.
OFFLINE = {"EXPCAP_STORAGE_PROFILE": "user-cache"}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def program(name, pattern):
    found = shutil.which(name) or max(glob.glob(pattern), default=None)
    assert found, f"{name} is not installed; run tests/tools/install-servers.sh"
    return found


class Server:
    """A subclass gives `launch`, which starts the process, and `ping`, which raises until it answers."""

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="expcap-server-"))
        self.port = free_port()
        self.password = made_up(20, seed=self.port)
        self.process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self.folder, ignore_errors=True)

    def start(self):
        give_up = time.monotonic() + 90
        while True:
            if not self.process or self.process.poll() is not None:  # It refuses to start while old workers linger.
                self.process = self.launch(stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, cwd=self.folder)
            try:
                return self.ping()
            except Exception:
                if time.monotonic() > give_up:
                    self.kill()
                    raise
                time.sleep(0.2)

    def kill(self):
        self.process.kill()
        self.process.wait()


class Postgres(Server):
    def __init__(self):
        super().__init__()
        self._bin = Path(program("initdb", "/usr/lib/postgresql/*/bin/initdb")).resolve().parent
        self._as = {"env": {"LC_ALL": "C"}, **({"user": "postgres"} if os.geteuid() == 0 else {})}
        (self.folder / "password").write_text(self.password)
        if "user" in self._as:
            shutil.chown(self.folder, "postgres")
        options = ["-D", "data", "-U", "expcap", "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8", "--no-sync"]
        subprocess.run([self._bin / "initdb", *options], cwd=self.folder, check=True, capture_output=True, **self._as)

    def launch(self, **settings):
        options = ["-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        return subprocess.Popen([self._bin / "postgres", *options], **settings, **self._as)

    def ping(self):
        self.sql(self.uri("postgres"), "SELECT 1")

    def uri(self, database, password=""):
        return f"postgres://expcap:{password or self.password}@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        name = f"team_{os.urandom(4).hex()}"
        self.sql(self.uri("postgres"), f"CREATE DATABASE {name}")
        return self.uri(name)

    def new_role(self, uri):
        """Return the name of a role with no rights, and the URI by which it reaches this database."""
        name = f"role_{os.urandom(4).hex()}"
        self.sql(uri, f"CREATE ROLE {name} LOGIN PASSWORD '{self.password}'")
        return name, uri.replace("//expcap:", f"//{name}:")

    @staticmethod
    def sql(uri, statement):
        import psycopg

        with psycopg.connect(uri, autocommit=True, connect_timeout=5) as connection:
            result = connection.execute(statement)
            return result.fetchall() if result.description else []


class S3(Server):
    def launch(self, **settings):
        env = {"HOME": str(self.folder), "MINIO_ROOT_USER": "expcap", "MINIO_ROOT_PASSWORD": self.password}
        env |= dict.fromkeys(("MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"), "off")
        minio = program("minio", str(ROOT / ".tools/s3/bin/minio"))
        return subprocess.Popen([minio, "server", "data", "--address", f"127.0.0.1:{self.port}"], env=env, **settings)

    def ping(self):
        self.client.list_buckets()

    @property
    def env(self):
        return {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.port}",
            "AWS_ACCESS_KEY_ID": "expcap",
            "AWS_SECRET_ACCESS_KEY": self.password,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        }

    @property
    def client(self):
        import boto3
        from botocore.config import Config

        return boto3.client(
            "s3",
            endpoint_url=self.env["AWS_ENDPOINT_URL"],
            aws_access_key_id="expcap",
            aws_secret_access_key=self.password,
            region_name="us-east-1",
            config=Config(retries={"total_max_attempts": 1}, proxies={}),
        )

    @contextmanager
    def behind(self, refusal):
        """Yield the URL of a proxy to this server. `refusal(request)` may give a status and a code to answer with."""
        port = self.port

        class Proxy(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def answer(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                if refused := refusal(self):
                    status, code = refused
                    headers, body = [], f"<Error><Code>{code}</Code></Error>".encode()
                else:
                    with closing(HTTPConnection("127.0.0.1", port)) as connection:
                        connection.request(self.command, self.path, body, dict(self.headers))
                        response = connection.getresponse()
                        status, headers, body = response.status, response.getheaders(), response.read()
                self.send_response_only(status)
                for name, value in headers:
                    if name.lower() not in ("content-length", "transfer-encoding"):
                        self.send_header(name, value)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            do_GET = do_PUT = do_DELETE = do_POST = answer

        with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
            threading.Thread(target=proxy.serve_forever, daemon=True).start()
            try:
                yield f"http://127.0.0.1:{proxy.server_port}"
            finally:
                proxy.shutdown()

    def new_bucket(self):
        """It keeps old versions, as a careful team's does, so that `forget` has those to erase too."""
        name, client = f"team-{os.urandom(4).hex()}", self.client
        client.create_bucket(Bucket=name)
        client.put_bucket_versioning(Bucket=name, VersioningConfiguration={"Status": "Enabled"})
        return f"s3://{name}"

    def contents(self, uri):
        """Key and bytes of every version of every object."""
        bucket, client = uri.split("/")[2], self.client
        return [
            (item["Key"], client.get_object(Bucket=bucket, Key=item["Key"], VersionId=item["VersionId"])["Body"].read())
            for page in client.get_paginator("list_object_versions").paginate(Bucket=bucket)
            for item in page.get("Versions", ())
        ]


class Team:
    """An empty store: a folder, a bucket if `s3` is given, and a database too if `postgres` is."""

    def __init__(self, root, s3=None, postgres=None):
        self.root, self.s3, self.postgres = Path(root), s3, postgres
        self.uri = f"{s3.new_bucket()}/evidence" if s3 else str(self.root / "store")
        self.env = {"EXPCAP_STORAGE_PROFILE": "hybrid", "EXPCAP_ASSET_STORE_URI": self.uri, **(s3.env if s3 else {})}
        if postgres:
            self.database = postgres.new_database()
            self.env |= {"EXPCAP_STORAGE_PROFILE": "shared", "EXPCAP_STATE_INDEX_URI": self.database}

    def member(self, name, project="shop", **env):
        """A checkout of `project` on a machine of its own."""
        machine = Machine(self.root / name, name)
        machine.env |= {**self.env, **env}
        repo = machine.folder(project)
        repo.write(".expcap/control/config.json", json.dumps({"project_id": project}))
        return repo

    def objects(self):
        if self.s3:
            return self.s3.contents(self.uri)
        found = (path for path in Path(self.uri).rglob("*") if path.is_file())
        return [(path.relative_to(self.uri).as_posix(), path.read_bytes()) for path in found]

    def rows(self):
        rows = self.postgres.sql(self.database, "SELECT document FROM expcap_events") if self.postgres else []
        return [document for (document,) in rows]

    def events(self):
        """Every event in the object store, as often as it is there."""
        batches = dict(
            reversed([(key, data) for key, data in self.objects() if "/batches/" in key and "/." not in key])
        )
        return [event for data in batches.values() for event in json.loads(data)["events"]]

    def text(self):
        """All that the store holds."""
        return "\n".join([*(f"{key} {data.decode()}" for key, data in self.objects()), json.dumps(self.rows())])


def use(repo, task, signal, summary=""):
    """Recall a lesson and say how it went. Gives the activation's id."""
    project = repo.api(**OFFLINE)
    assert project.auto_start(task)["selected_count"]
    return project.feedback(signal, summary=summary)["activation_id"]


def finish(repo, task, **report):
    return repo.api(**OFFLINE).auto_finish(task, **report)


def wait_until(condition):
    give_up = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < give_up, "it never happened"
        time.sleep(0.05)


def evidence_ids(repo):
    return sorted(path.stem for path in repo.runtime.glob("evidence/*/*.json"))


def on_servers(*values):
    return [pytest.param(value, marks=pytest.mark.backends) for value in values]
