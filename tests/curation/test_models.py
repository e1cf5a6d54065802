"""`curate --with`, against a scripted program and a server on loopback. test_clients.py has the real Claude Code."""

import json
import re
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support.harness import made_up


def good(message, title="Set WORKERS=1", **changes):
    lesson = {"title": title, "hint": "The workers clash.", "evidence": re.findall(r"trap-\w+", message)[:1]}
    return f"Here you are:\n```json\n{json.dumps({'lessons': [{**lesson, **changes}]})}\n```"


@pytest.fixture
def server():
    """Answers each request with the next of `replies`: a status, or a function of the user's message."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            served.requests.append({"path": self.path, "key": self.headers["Authorization"], **body})
            reply = served.replies.pop(0)
            status = reply if isinstance(reply, int) else 200
            content = reply(body["messages"][-1]["content"]) if status == 200 else self.headers["Authorization"]
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"message": {"content": content}}]}).encode())

        def log_message(self, *_):
            pass

    served = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    served.requests, served.replies = [], []
    url = f"http://127.0.0.1:{served.server_port}/v1"
    served.env = {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": made_up(12), "OPENAI_MODEL": "small"}
    threading.Thread(target=served.serve_forever, args=(0.01,), daemon=True).start()
    yield served
    served.shutdown()
    served.server_close()


def test_it_says_where_the_packet_goes_and_files_the_answer(stored, server):
    server.replies = [good]
    done = stored.run("curate", "--with", "openai", env=server.env)
    assert f"to the model small at 127.0.0.1:{server.server_port}" in " ".join(done.stderr.split())
    assert [item["title"] for item in json.loads(done.stdout)["accepted"]] == ["Set WORKERS=1"]
    (request,) = server.requests
    assert (request["path"], request["key"]) == ("/v1/chat/completions", f"Bearer {server.env['OPENAI_API_KEY']}")
    assert "tools" not in request
    assert request["messages"][1]["content"].startswith("<untrusted-evidence>")


def test_a_refused_lesson_goes_back_once_with_its_reason(stored, server):
    server.replies = [lambda message: good(message, deny=["make"]), good]
    result = stored.json("curate", "--with", "openai", env=server.env)
    assert (len(result["accepted"]), result["refused"]) == (1, [])
    assert "remove deny" in server.requests[1]["messages"][1]["content"]


@pytest.mark.parametrize(
    ("replies", "says"),
    [
        ([401], "check OPENAI_API_KEY"),
        ([307], "HTTP 307"),
        ([lambda message: "Bananas."] * 2, "holds no lessons as JSON ('Bananas.')"),
        ([lambda message: time.sleep(1.3)], "raise --timeout"),
    ],
)
def test_a_failure_names_its_cure_and_loses_nothing(stored, server, replies, says):
    offered = stored.json("curate")["items"]
    server.replies = list(replies)
    done = stored.run("curate", "--with", "openai", "--timeout", 1, env=server.env, code=1)
    assert says in done.stderr
    assert server.env["OPENAI_API_KEY"] not in done.stderr
    assert (len(server.requests), stored.json("curate")["items"]) == (len(replies), offered)


def test_nothing_is_sent_without_a_place_a_model_or_anything_to_say(repo, server):
    assert "set OPENAI_API_KEY" in repo.run("curate", "--with", "openai", code=2).stderr
    assert "--model" in repo.run("curate", "--with", "openai", env={**server.env, "OPENAI_MODEL": ""}, code=2).stderr
    assert repo.json("curate", "--with", "openai", env=server.env) == {"accepted": [], "refused": []}
    assert server.requests == []


@pytest.mark.parametrize(
    ("script", "says"),
    [
        (None, "`claude` is not on PATH"),
        ('print(\'{"is_error": true, "result": "Not logged in"}\'); exit(1)', "(Not logged in); run `claude`"),
        ("exit(\"error: unknown option '--safe-mode'\")", "run `claude update`"),
        ("import time; time.sleep(30)", "no answer in 1 seconds"),
    ],
)
def test_a_claude_that_is_missing_logged_out_old_or_slow_is_named(stored, script, says):
    if script:
        stored.write("../bin/claude", f"#!{sys.executable}\n{script}\n").chmod(0o755)
    env = {"PATH": str(stored.machine.root / "bin")}
    assert says in stored.run("curate", "--with", "claude", "--timeout", 1, env=env, code=1).stderr
