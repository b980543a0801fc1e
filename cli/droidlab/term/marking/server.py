"""The marking pages, served on loopback under an address that cannot be guessed."""

import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.resources import files
from urllib.parse import urlencode

from pydantic import TypeAdapter, ValidationError
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import (
    HTMLResponse,
    JSONResponse,
    PlainTextResponse,
    RedirectResponse,
    Response,
)
from starlette.routing import Route

from droidlab.term.marking.desk import (
    Conflict,
    Desk,
    Marker,
    MarkForm,
    handle,
    reusable_comments,
    version,
    without_names,
)
from droidlab.term.marks import answer_digest, points_text
from droidlab.term.records import CohortQuestion, GradedSubmission
from droidlab_check.errors import UserError
from droidlab_leaderboard.serving import listen, serve_until_stopped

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
        serve_until_stopped(create_app(desk, token, hide_names), listener)


def create_app(desk: Desk, token: str, hide_names: bool) -> Starlette:
    site, root = _MarkingSite(desk), f"/{token}/"

    @asynccontextmanager
    async def lifespan(_app: Starlette) -> AsyncIterator[None]:
        yield
        desk.pages.write_all(desk.marks())

    async def admit(request: Request, respond: RequestResponseEndpoint) -> Response:
        if not secrets.compare_digest(request.url.path[: len(root)].encode(), root.encode()):
            return PlainTextResponse("Open the whole address that `droidlab mark` printed.", 403)
        who = request.cookies.get("marker") or secrets.token_hex(8)
        names = request.cookies.get("names", "hidden" if hide_names else "shown")
        request.state.marker = Marker(who, names == "hidden")
        response = await respond(request)
        response.headers.update(_HEADERS)
        response.set_cookie("marker", who, path=root, httponly=True)
        return response

    return Starlette(
        routes=[
            Route(root, site.overview),
            Route(f"{root}answer", site.answer),
            Route(f"{root}next", site.next),
            Route(f"{root}marking.js", site.script),
            Route(f"{root}save", site.save, methods=["POST"]),
            Route(f"{root}blanks", site.blanks, methods=["POST"]),
        ],
        middleware=[Middleware(BaseHTTPMiddleware, dispatch=admit)],
        exception_handlers=dict.fromkeys((UserError, OSError, ValidationError), _explain),
        lifespan=lifespan,
    )


def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, Conflict):
        return JSONResponse({"error": str(error), "version": version(error.theirs)}, 409)
    if request.url.path.endswith("/save"):
        return JSONResponse({"error": str(error)}, 400)
    return PlainTextResponse(str(error), 400)


class _MarkingSite:
    """Each handler is a coroutine, so requests use the desk one at a time and need no locks."""

    def __init__(self, desk: Desk) -> None:
        self.desk = desk

    async def overview(self, request: Request) -> Response:
        """Every question or, given one, every answer to it."""
        marker, marks = request.state.marker, self.desk.marks()
        if not request.query_params.get("question"):
            return self._page("questions.html", marker, marks=marks, question=None)
        question = self._question(request)
        return self._page(
            "question.html",
            marker,
            marks=marks,
            question=question,
            blanks=self.desk.unmarked_blanks(question, marks),
            taken=self.desk.held_by_others(marker, question),
        )

    async def answer(self, request: Request) -> Response:
        marker, marks, question = request.state.marker, self.desk.marks(), self._question(request)
        submission = self.desk.submission(request.query_params.get("submission", ""))
        self.desk.hold(marker, submission, question)
        return self._page(
            "answer.html",
            marker,
            marks=marks,
            question=question,
            submission=submission,
            place=[other.id for other in self.desk.in_order(marker)].index(submission.id),
            code=self.desk.code(submission, question),
            is_taken=submission.id in self.desk.held_by_others(marker, question),
            reusable=reusable_comments(marks, question),
            form={
                "submission": handle(submission),
                "question": question.name,
                "version": version(marks.of(submission, question)),
                "answer": answer_digest(submission, question),
            },
            shown=lambda text: without_names(text, submission) if marker.hides_names else text,
        )

    async def next(self, request: Request) -> Response:
        question, after = self._question(request), request.query_params.get("after", "")
        if submission := self.desk.next_due(request.state.marker, question, after):
            return RedirectResponse(_address(submission, question), 303)
        return RedirectResponse(_list_address(question), 303)

    async def save(self, request: Request) -> Response:
        form = TypeAdapter(MarkForm).validate_json(await request.body())
        return JSONResponse({"version": version(self.desk.save(form))})

    async def blanks(self, request: Request) -> Response:
        question = self._question(request)
        self.desk.give_blanks_zero(question)
        return RedirectResponse(_list_address(question), 303)

    async def script(self, _request: Request) -> Response:
        script = files("droidlab.term").joinpath("templates/marking/marking.js").read_bytes()
        return Response(script, media_type="text/javascript")

    def _question(self, request: Request) -> CohortQuestion:
        return self.desk.question(request.query_params.get("question", ""))

    def _page(self, template: str, marker: Marker, **values: object) -> Response:
        page = self.desk.pages.render(
            f"marking/{template}",
            marker=marker,
            submissions=self.desk.in_order(marker),
            address=_address,
            list_address=_list_address,
            points_text=points_text,
            **values,
        )
        return HTMLResponse(page)


def _address(submission: GradedSubmission, question: CohortQuestion) -> str:
    return f"answer?{urlencode({'question': question.name, 'submission': handle(submission)})}"


def _list_address(question: CohortQuestion) -> str:
    return f"./?{urlencode({'question': question.name})}"
