"""The process behind `LocalServer`: Prefect's server, until standard input closes.

With a host and a port it is a full server with the UI. Without, it is a temporary one. It prints
its address when it is ready.
"""

import asyncio
import gc
import os
import socket
import sys
import threading
import time
from contextlib import suppress

SETTLE_SECONDS = 10


def main(host: str = "127.0.0.1", port: str | None = None) -> None:
    released = threading.Event()
    threading.Thread(target=_watch_parent, args=[released], daemon=True).start()
    temporary = port is None
    # Written one at a time, as by default, task runs are still queued when a short run ends.
    os.environ.setdefault("PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE", "1000")
    gc.disable()
    from prefect.settings import get_current_settings

    if get_current_settings().api.url:
        return
    listener = socket.create_server((host, int(port or 0)))
    url = f"http://{host}:{listener.getsockname()[1]}/api"
    asyncio.run(_serve(listener, url, temporary, released))


def _watch_parent(released: threading.Event) -> None:
    while os.read(0, 1):
        pass
    released.set()
    time.sleep(3 * SETTLE_SECONDS)
    os._exit(1)


async def _serve(
    listener: socket.socket, url: str, temporary: bool, released: threading.Event
) -> None:
    import uvicorn
    from filelock import FileLock
    from prefect.server.api.server import create_app
    from prefect.server.utilities.messaging.memory import Topic
    from prefect.settings import get_current_settings

    app = create_app(ephemeral=temporary)
    server = uvicorn.Server(uvicorn.Config(app, log_level="error", timeout_graceful_shutdown=1))
    home = get_current_settings().home
    home.mkdir(parents=True, exist_ok=True)
    # Two servers that migrate one database at the same moment break it.
    with FileLock(home / "evenhand-startup.lock"):
        serving = asyncio.create_task(server.serve([listener]))
        while not server.started and not serving.done():
            await asyncio.sleep(0.01)
    gc.freeze()
    gc.enable()
    if server.started:
        with suppress(BrokenPipeError):
            os.write(1, f"{url}\n".encode())
    while not released.is_set() and not serving.done():
        await asyncio.sleep(0.02)
    # Task runs arrive as events, and Prefect drops those that it has not yet read when it stops.
    queues = [reader._queue for reader in Topic.by_name("events")._subscriptions]
    deadline = time.monotonic() + (SETTLE_SECONDS if temporary else 1)
    while time.monotonic() < deadline and (
        server.server_state.tasks or any(queue.qsize() for queue in queues)
    ):
        await asyncio.sleep(0.01)
    server.should_exit = True
    await serving


if __name__ == "__main__":
    main(*sys.argv[1:])
    os._exit(0)
