"""Tables, commands, servers and a webhook for the tests of flows."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from uuid import uuid4

import httpx
import numpy as np
import pandas as pd
import psutil
import tomlkit

PATIENCE = 300
EVENHAND = [sys.executable, "-m", "evenhand"]
PREFECT = [sys.executable, "-m", "prefect"]
_CLIENT = httpx.Client(timeout=PATIENCE, limits=httpx.Limits(max_keepalive_connections=0))


def decisions(gap=0.0, rows=6000, seed=0):
    """Recall is 0.7 in the north, and `gap` less in the south. The rows span January 2024."""
    random = np.random.default_rng(seed)
    south, repaid = random.random((2, rows)) < 0.5
    chance = np.where(repaid, 0.7 - gap * south, 0.3)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(rows) % 28, "D")
    return pd.DataFrame(
        {
            "region": np.where(south, "south", "north"),
            "repaid": repaid.astype(int),
            "approved": (random.random(rows) < chance).astype(int),
            "day": days.strftime("%Y-%m-%d"),
        }
    )


def write_audit(folder, name, frame=None, **settings):
    """NAME.toml, and NAME.csv if there is a frame."""
    values = {"name": name, "groups": ["region"], "label": "repaid", "decision": "approved"}
    if frame is not None:
        frame.to_csv(folder / f"{name}.csv", index=False)
        values["data"] = f"{name}.csv"
    values = {key: value for key, value in (values | settings).items() if value is not None}
    (config := folder / f"{name}.toml").write_text(tomlkit.dumps(values))
    return config


def results(out, name):
    """Every stored result, oldest first."""
    return [json.loads(path.read_text()) for path in sorted(out.glob(f"{name}/*/result.json"))]


def environment(**changes):
    return {k: str(v) for k, v in (os.environ | changes).items() if v is not None}


def run(*words, program=EVENHAND, cwd=None, **env):
    command = [*program, *map(str, words)]
    return subprocess.run(
        command, capture_output=True, text=True, timeout=PATIENCE, cwd=cwd, env=environment(**env)
    )


@contextmanager
def background(*words, program=EVENHAND, **env):
    """A command that is ended, with whatever it started, when the test is done with it."""
    process = subprocess.Popen(
        [*program, *map(str, words)],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env=environment(**env),
    )
    process.lines = []
    reader = threading.Thread(target=process.lines.extend, args=[process.stdout], daemon=True)
    reader.start()
    try:
        yield process
    finally:
        family = descendants(process)
        process.send_signal(signal.SIGTERM)
        with suppress(subprocess.TimeoutExpired):
            process.wait(60)
        process.kill()
        for child in family:
            with suppress(psutil.NoSuchProcess):
                child.kill()
        reader.join(PATIENCE)
        print("".join(process.lines))


def descendants(process, running=""):
    found = []
    with suppress(psutil.NoSuchProcess):
        for child in psutil.Process(process.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                found += [child] if running in " ".join(child.cmdline()) else []
    return found


def gone(process):
    with suppress(psutil.NoSuchProcess):
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    return True


def until(condition, pause=0.5):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(pause)
    return found


@contextmanager
def serving(*words, **env):
    """`evenhand serve`, once it has said that it is ready, and its server's API."""
    with background("serve", "--port", 0, *words, **env) as process:
        until(lambda: "Ctrl-C" in "".join(process.lines) or process.poll() is not None)
        assert process.poll() is None, "".join(process.lines)
        ui = next(line.split()[-1] for line in process.lines if line.startswith("Prefect UI"))
        yield process, Api(f"{ui}/api")


class Api:
    """Prefect's REST API, asked directly."""

    def __init__(self, url):
        self.url = url

    def get(self, path):
        return self._ask("GET", path)

    def post(self, path, body):
        return self._ask("POST", path, body)

    def _ask(self, method, path, body=None):
        def answered():
            # 503 is how the server asks any client to try again when SQLite is busy.
            answer = _CLIENT.request(method, f"{self.url}/{path}", json=body)
            return answer.status_code != 503 and answer

        answer = until(answered).raise_for_status()
        return answer.json() if answer.content else None

    def start(self, deployment, state=None, **parameters):
        found = self.get(f"deployments/name/{deployment}")["id"]
        body = {"parameters": parameters} | ({"state": state} if state else {})
        return self.post(f"deployments/{found}/create_flow_run", body)["id"]

    def ended(self, run_id):
        return until(lambda: (run := self.get(f"flow_runs/{run_id}"))["end_time"] and run)

    def ended_runs(self, deployment):
        chosen = {"deployments": {"name": {"any_": [deployment]}}, "sort": "START_TIME_ASC"}
        return [run for run in self.post("flow_runs/filter", chosen) if run["end_time"]]

    def of_run(self, what, run_id):
        return self.post(f"{what}/filter", {"flow_runs": {"id": {"any_": [str(run_id)]}}})

    def emit(self, event, resource, **payload):
        now = datetime.now(UTC).isoformat()
        body = {"id": str(uuid4()), "occurred": now, "event": event, "payload": payload}
        self.post("events", [body | {"resource": {"prefect.resource.id": resource}}])

    def events(self, name):
        chosen = {"resource": {"id": [f"evenhand.{name}"]}, "order": "ASC"}
        return [
            event["event"] for event in self.post("events/filter", {"filter": chosen})["events"]
        ]

    def add_block(self, kind, name, /, **data):
        block_type = self.get(f"block_types/slug/{kind}")["id"]
        chosen = {"block_schemas": {"block_type_id": {"any_": [block_type]}}}
        schema = self.post("block_schemas/filter", chosen)[0]["id"]
        ids = {"block_type_id": block_type, "block_schema_id": schema}
        self.post("block_documents/", {"name": name, "data": data, **ids})
        return f"{kind}/{name}"


def query(home, sql):
    with closing(sqlite3.connect(home / "prefect.db")) as database:
        return database.execute(sql).fetchall()


@contextmanager
def webhook():
    """A server on loopback: `.received` has what it accepted, and `.status` is its answer."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if server.status == 200:
                server.received.append(body)
            self.send_response(server.status)
            self.send_header("Content-Length", "2")
            self.end_headers()
            self.wfile.write(b"ok")

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.received, server.status = [], 200
        server.url = f"http://127.0.0.1:{server.server_port}/hook"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
