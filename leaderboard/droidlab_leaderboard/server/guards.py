"""What keeps one student, or another site, from abusing the server."""

import asyncio
from collections import defaultdict

from fastapi import Request
from starlette.types import Message

from droidlab_leaderboard.server.contest import Refusal

MAX_FORM_BYTES = 4096
BODY_SECONDS = 120
CHANGES_PER_MINUTE = 60
REJECTED_FILE_COST = 6
"""A rejected file counts as this many changes, since rejecting one can take a second."""


class Throttle:
    """A cap on how much work each student can ask for in a minute."""

    def __init__(self) -> None:
        self._paid_until: dict[int, float] = defaultdict(float)

    def admit(self, student: int, now: float) -> None:
        if self._paid_until[student] - now >= 60:
            raise Refusal(429, "Too many attempts in a row. Wait a minute and try again.")
        self.charge(student, now, 1)

    def charge(self, student: int, now: float, changes: int) -> None:
        start = max(self._paid_until[student], now)
        self._paid_until[student] = start + changes * 60 / CHANGES_PER_MINUTE


def check_same_origin(request: Request) -> None:
    """SameSite cookies are not enough: students can publish pages on a university's own site."""
    headers = request.headers
    if "sec-fetch-site" in headers:
        allowed = headers["sec-fetch-site"] in ("same-origin", "none")
    else:
        allowed = "origin" not in headers or headers["origin"].endswith(f"://{request.url.netloc}")
    if not allowed:
        raise Refusal(403, "That form came from another site, so it was ignored.")


async def form_field(request: Request, name: str) -> str:
    small = limited(request, MAX_FORM_BYTES, Refusal(413, "That is too much text."))
    async with small.form(max_files=0) as form:
        return str(form.get(name, ""))


def limited(request: Request, max_bytes: int, too_large: Refusal) -> Request:
    """The same request, refused as soon as its body proves too large or too slow."""
    if int(request.headers.get("content-length", 0)) > max_bytes:
        raise too_large
    received = 0
    give_up = asyncio.get_running_loop().time() + BODY_SECONDS

    async def receive() -> Message:
        nonlocal received
        try:
            async with asyncio.timeout_at(give_up):
                message = await request.receive()
        except TimeoutError:
            message = {"type": "http.disconnect"}
        if message["type"] == "http.disconnect":
            raise Refusal(408, "The upload did not arrive in full. Try again.")
        received += len(message.get("body", b""))
        if received > max_bytes:
            raise too_large
        return message

    return Request(request.scope, receive)
