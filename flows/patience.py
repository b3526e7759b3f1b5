"""Repeats a request that found SQLite busy, which Prefect's server answers with 503 at once.

Its own client then waits seconds before it tries again, and a plain HTTP caller loses its trigger.
"""

import asyncio

from evenhand.flows.origins import App, Message, Receive, Send

PAUSES = (0.02, 0.05, 0.1, 0.1, 0.2, 0.2, 0.4, 0.4, 0.8, 0.8, 1.6)


def retrying_when_busy(app: App) -> App:
    async def patient(scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await app(scope, receive, send)
        heard: list[Message] = []
        for pause in PAUSES:
            if await _answered(app, dict(scope), _replaying(heard, receive), send):
                return None
            await asyncio.sleep(pause)
        return await app(scope, _replaying(heard, receive), send)

    return patient


def _replaying(heard: list[Message], receive: Receive) -> Receive:
    """Gives the body from its start, and adds to `heard` whatever is read for the first time."""
    earlier = iter(heard.copy())

    async def replay() -> Message:
        if (message := next(earlier, None)) is None:
            heard.append(message := await receive())
        return message

    return replay


async def _answered(app: App, scope: Message, receive: Receive, send: Send) -> bool:
    busy = False

    async def unless_busy(message: Message) -> None:
        nonlocal busy
        busy = busy or message.get("status") == 503
        if not busy:
            await send(message)

    try:
        await app(scope, receive, unless_busy)
    except Exception:
        # The database's error is raised again after the answer has been sent.
        if not busy:
            raise
    return not busy
