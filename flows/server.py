"""Starts a Prefect server in a process that cannot outlive ours. Quick to import."""

import os
import secrets
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryFile

STOP_SECONDS = 60


class ServerFailed(Exception):
    """The Prefect server did not start."""


class LocalServer:
    """Starts at once, so that it warms up while we import. Without a port it is temporary."""

    def __init__(self, port: int | None = None, host: str = "127.0.0.1") -> None:
        self.temporary = port is None
        self.password = secrets.token_hex(16) if self.temporary else None
        self._log = TemporaryFile("w+") if self.temporary else None  # noqa: SIM115
        secret = {"PREFECT_SERVER_API_AUTH_STRING": self.password} if self.password else {}
        place = [] if port is None else [host, str(port)]
        # It stops when its standard input closes, which even `kill -9` of this process brings about.
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "evenhand.flows.server_process", *place],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=os.environ | secret,
            text=True,
            start_new_session=True,
        )

    def wait_for_url(self) -> str:
        assert self.process.stdout
        if url := str(self.process.stdout.readline()).strip():
            return url
        self.process.wait()
        reason = ""
        if self._log:
            self._log.seek(0)
            reason = ":\n" + "".join(self._log.readlines()[-5:])
        raise ServerFailed(f"the Prefect server did not start{reason}")

    def stop(self) -> None:
        try:
            self.process.communicate(timeout=STOP_SECONDS)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.communicate()
        if self._log:
            self._log.close()


@contextmanager
def starting(port: int | None = None, host: str = "127.0.0.1") -> Iterator[LocalServer | None]:
    """A server on its way up. It ends by itself if the Prefect profile names another."""
    server = None if os.environ.get("PREFECT_API_URL") else LocalServer(port, host)
    try:
        yield server
    finally:
        if server:
            server.stop()


@contextmanager
def connected(server: LocalServer | None) -> Iterator[None]:
    """Points Prefect at `server`, unless another is configured, and sends it everything."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker
    from prefect.settings import (
        PREFECT_API_AUTH_STRING,
        PREFECT_API_URL,
        get_current_settings,
        temporary_settings,
    )

    settings = get_current_settings()
    updates = {}
    if server and not settings.api.url:
        updates = {
            PREFECT_API_URL: server.wait_for_url(),
            PREFECT_API_AUTH_STRING: server.password or settings.server.api.auth_string,
        }
    with temporary_settings(updates):
        try:
            yield
        finally:
            APILogWorker.drain_all(STOP_SECONDS)
            EventsWorker.drain_all(STOP_SECONDS)
