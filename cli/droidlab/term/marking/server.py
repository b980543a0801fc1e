"""The marking pages, served on loopback under an address that cannot be guessed."""

import secrets
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from importlib.resources import files
from typing import Annotated
from urllib.parse import urlencode

import uvicorn
from fastapi import Depends, FastAPI, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse, PlainTextResponse, RedirectResponse

from droidlab.term.marking import desk as marking
from droidlab.term.marking.desk import Conflict, Desk, Marker, Typed, handle, version
from droidlab.term.marks import answer_digest, points_text
from droidlab.term.records import Entry, Question
from droidlab_check.errors import UserError
from droidlab_leaderboard.server.app import listen

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; connect-src 'self'; "
    "style-src 'unsafe-inline'; img-src data:; form-action 'self'; frame-ancestors 'none'",
    # The token is in the address, which a student's link must not pass on.
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def serve(desk: Desk, port: int, hide_names: bool) -> None:
    marks, token = desk.marks(), secrets.token_urlsafe(24)
    with listen("127.0.0.1", port) as listener:
        desk.pages.write_all(marks)
        for note in desk.pages.class_notes(marks):
            print(note)
        print("Marks are saved as you type. Ctrl+C stops.")
        print(f"Open http://127.0.0.1:{listener.getsockname()[1]}/{token}/", flush=True)
        app = create_app(desk, token, hide_names)
        config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=5)
        uvicorn.Server(config).run([listener])


def create_app(desk: Desk, token: str, hide_names: bool) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_app: FastAPI) -> AsyncIterator[None]:
        yield
        desk.pages.write_all(desk.marks())

    app, site, root = FastAPI(openapi_url=None, lifespan=lifespan), _Site(desk), f"/{token}/"

    @app.middleware("http")
    async def admit(request: Request, serve: Callable[[Request], Awaitable[Response]]) -> Response:
        if not secrets.compare_digest(request.url.path[: len(root)].encode(), root.encode()):
            return PlainTextResponse("Open the whole address that `droidlab mark` printed.", 403)
        who = request.cookies.get("marker") or secrets.token_hex(8)
        names = request.cookies.get("names", "hidden" if hide_names else "shown")
        request.state.marker = Marker(who, names == "hidden")
        response = await serve(request)
        response.headers.update(_HEADERS)
        response.set_cookie("marker", who, path=root, httponly=True)
        return response

    app.get(root)(site.overview)
    app.get(f"{root}answer")(site.answer)
    app.get(f"{root}next")(site.next)
    app.get(f"{root}marking.js")(site.script)
    app.post(f"{root}save")(site.save)
    app.post(f"{root}blanks")(site.blanks)
    for kind in (UserError, OSError):
        app.exception_handler(kind)(_explain)
    return app


def _marker(request: Request) -> Marker:
    return request.state.marker


_Asking = Annotated[Marker, Depends(_marker)]


def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, Conflict):
        return JSONResponse({"error": str(error), "version": version(error.theirs)}, 409)
    if request.url.path.endswith("/save"):
        return JSONResponse({"error": str(error)}, 400)
    return PlainTextResponse(str(error), 400)


def _address(entry: Entry, question: Question) -> str:
    return f"answer?{urlencode({'question': question.name, 'submission': handle(entry)})}"


class _Site:
    def __init__(self, desk: Desk) -> None:
        self.desk = desk

    def overview(self, marker: _Asking, question: str = "") -> Response:
        """Every question or, given one, every answer to it."""
        marks = self.desk.marks()
        chosen = self.desk.question(question) if question else None
        return self._page(
            "question.html" if chosen else "questions.html",
            marker,
            marks=marks,
            question=chosen,
            blanks=chosen and self.desk.unmarked_blanks(chosen, marks),
            taken=chosen and self.desk.held_by_others(marker, chosen),
        )

    def answer(self, marker: _Asking, question: str, submission: str) -> Response:
        asked, entry = self.desk.question(question), self.desk.entry(submission)
        marks = self.desk.marks()
        self.desk.hold(marker, entry, asked)
        return self._page(
            "answer.html",
            marker,
            marks=marks,
            question=asked,
            entry=entry,
            place=[other.id for other in self.desk.in_order(marker)].index(entry.id),
            code=self.desk.code(entry, asked),
            is_taken=entry.id in self.desk.held_by_others(marker, asked),
            reusable=marking.reusable_comments(marks, asked),
            form={
                "submission": submission,
                "question": question,
                "version": version(marks.of(entry, asked)),
                "answer": answer_digest(entry, asked),
            },
            shown=lambda text: marking.without_names(text, entry) if marker.hides_names else text,
        )

    def next(self, marker: _Asking, question: str, after: str = "") -> Response:
        asked = self.desk.question(question)
        entry = self.desk.next_due(marker, asked, after)
        return RedirectResponse(_address(entry, asked) if entry else _list_address(asked), 303)

    def save(self, typed: Typed) -> Response:
        return JSONResponse({"version": version(self.desk.save(typed))})

    def blanks(self, question: str) -> Response:
        asked = self.desk.question(question)
        self.desk.give_blanks_zero(asked)
        return RedirectResponse(_list_address(asked), 303)

    def script(self) -> Response:
        script = files("droidlab.term").joinpath("templates/marking/marking.js").read_bytes()
        return Response(script, media_type="text/javascript")

    def _page(self, template: str, marker: Marker, **values: object) -> Response:
        page = self.desk.pages.render(
            f"marking/{template}",
            marker=marker,
            entries=self.desk.in_order(marker),
            address=_address,
            list_address=_list_address,
            points_text=points_text,
            **values,
        )
        return HTMLResponse(page)


def _list_address(question: Question) -> str:
    return f"./?{urlencode({'question': question.name})}"
