"""The web server: the page's files, and one WebSocket for each tab. It answers this computer's own page only."""

import asyncio
import contextlib
import errno
import json
import mimetypes
import socket
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware import Middleware
from starlette.responses import PlainTextResponse
from starlette.routing import Mount, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocket, WebSocketDisconnect

from glassnet.errors import InputError
from glassnet.playground import limits, wire
from glassnet.playground.state import Given
from glassnet.playground.worker import Worker

HOST = "127.0.0.1"
USUAL_PORT = 8641

_HEADERS = {
    "content-security-policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'",
    "x-content-type-options": "nosniff",
    "cache-control": "no-cache",
}

_CONTENT_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


def listen(port: int | None) -> socket.socket:
    """A listening socket on loopback. Without a port: the usual one, or any free one if that is busy."""
    try:
        return socket.create_server((HOST, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return listen(0)
        cause = "is already in use" if error.errno == errno.EADDRINUSE else f"cannot be used ({error.strerror})"
        raise InputError(f"Port {port} {cause}. Give another with --port, or leave --port out.") from None


def make_server(port: int, given: Given | None = None) -> uvicorn.Server:
    """Run it with `.run([socket])`."""
    for ending, kind in _CONTENT_TYPES.items():  # Windows takes these from its registry, where they can be wrong.
        mimetypes.add_type(kind, ending)
    routes = [
        WebSocketRoute("/live", _Tabs(given).serve),
        Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
    ]
    app = Starlette(routes=routes, middleware=[Middleware(_OwnPageOnly, port=port)])
    config = uvicorn.Config(
        app,
        ws="websockets-sansio",
        ws_max_size=limits.MOST_UPLOAD_BYTES + 1024,
        ws_per_message_deflate=False,
        ws_ping_timeout=None,
        lifespan="off",
        log_level="warning",
        proxy_headers=False,
        timeout_graceful_shutdown=3,
    )
    return uvicorn.Server(config)


class _OwnPageOnly:
    """Another site could reach a loopback port through the user's browser, but not with our Host and Origin."""

    def __init__(self, app: ASGIApp, port: int) -> None:
        self._app = app
        self._hosts = {f"{name}:{port}".removesuffix(":80") for name in (HOST, "localhost")}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        headers = Headers(scope=scope)
        host = headers.get("host", "").lower()
        if host in self._hosts and headers.get("origin") in (None, f"http://{host}"):
            await self._app(scope, receive, send_with_headers)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await PlainTextResponse("The playground answers only its own page.", 403)(scope, receive, send)


class _Tabs:
    def __init__(self, given: Given | None) -> None:
        self._given, self._open = given, 0

    async def serve(self, page: WebSocket) -> None:
        await page.accept()
        if self._open >= limits.MOST_TABS:
            text = f"The playground is open in {limits.MOST_TABS} tabs already. Close one, and reload this page."
            await page.send_bytes(wire.pack({"kind": "refused", "text": text}))
            await page.close()
            return
        loop, outbox = asyncio.get_running_loop(), asyncio.Queue[bytes]()

        def deliver(packed: bytes) -> None:
            with contextlib.suppress(RuntimeError):  # The server has stopped.
                loop.call_soon_threadsafe(outbox.put_nowait, packed)

        worker, sender = Worker(deliver, self._given), asyncio.create_task(_forward(outbox, page))
        self._open += 1
        worker.start()
        try:
            await _take_commands(page, worker)
        finally:
            self._open -= 1
            worker.close()
            sender.cancel()
            await asyncio.to_thread(worker.join, 2)


async def _forward(outbox: asyncio.Queue[bytes], page: WebSocket) -> None:
    with contextlib.suppress(WebSocketDisconnect, RuntimeError):
        while True:
            await page.send_bytes(await outbox.get())


async def _take_commands(page: WebSocket, worker: Worker) -> None:
    """Each is a JSON object. An upload is followed by the file's bytes."""
    try:
        while True:
            command = json.loads(await page.receive_text())
            if command["do"] == "upload":
                command["contents"] = await page.receive_bytes()
            worker.submit(command)
    except WebSocketDisconnect:
        pass
    except (ValueError, KeyError, TypeError):
        await page.close(1003, "That is no command of the playground's page.")
