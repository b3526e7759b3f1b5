"""Closes the server to web pages of other origins: whoever reaches its API can run code.

Prefect's own CORS setting only hides the answers. A page could still send a request, open a
websocket, or point a name of its own at the loopback address.
"""

from collections.abc import Awaitable, Callable, MutableMapping
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

Message = MutableMapping[str, Any]
Send = Callable[[Message], Awaitable[None]]
Receive = Callable[[], Awaitable[Message]]
App = Callable[[Message, Receive, Send], Awaitable[None]]


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def same_origin_only(app: App, *, any_host: bool) -> App:
    """`any_host` suits a server with a password. Otherwise it answers only to a local name."""

    async def guarded(scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or _welcome(dict(scope["headers"]), any_host):
            await app(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        else:
            await send({"type": "http.response.start", "status": 403, "headers": []})
            await send({"type": "http.response.body", "body": b"closed to other origins"})

    return guarded


def _welcome(headers: dict[bytes, bytes], any_host: bool) -> bool:
    host, origin = headers.get(b"host", b""), headers.get(b"origin")
    try:
        local = is_loopback(urlsplit(b"//" + host).hostname.decode())  # type: ignore[union-attr]
    except (ValueError, AttributeError):
        local = False
    return (any_host or local) and (origin is None or origin.partition(b"://")[2] == host)
