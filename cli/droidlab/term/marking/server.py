"""The marking pages, served on loopback under an address that cannot be guessed."""

import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from importlib.resources import files
from pathlib import PurePosixPath
from urllib.parse import quote, urlencode

from pydantic import TypeAdapter, ValidationError
from starlette.applications import Starlette
from starlette.background import BackgroundTask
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

from droidlab.term.marking.desk import Conflict, Desk, MarkForm, handle, reusable_comments, version
from droidlab.term.marking.hiding_names import name_mask
from droidlab.term.marking.viewing import file_for, shown_cells
from droidlab.term.marks import answer_digest, points_text
from droidlab.term.records import CohortQuestion, GradedSubmission, KeptFile
from droidlab.term.rendering.markup import Mask
from droidlab_check.errors import UserError
from droidlab_leaderboard.serving import listen, serve_until_stopped

_POLICY = "Content-Security-Policy"
_NOTHING_LOADS = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'"
_FOR_OUR_PAGES = (
    f"{_NOTHING_LOADS}; script-src 'self'; connect-src 'self'; frame-src 'self'; "
    "form-action 'self'; frame-ancestors 'none'"
)
_FOR_STUDENTS_FILES = (
    f"{_NOTHING_LOADS}; form-action 'none'; frame-ancestors 'self'; "
    "sandbox allow-popups allow-popups-to-escape-sandbox allow-downloads"
)
_HEADERS = {
    # The token is in the address, which a student's link must not pass on.
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
    "Cache-Control": "no-store",
}


def serve(desk: Desk, port: int, hide_names: bool) -> None:
    token = secrets.token_urlsafe(24)
    with listen("127.0.0.1", port) as listener:
        for note in desk.publish():
            print(note)
        print("Ctrl+C stops.")
        print(f"Open http://127.0.0.1:{listener.getsockname()[1]}/{token}/", flush=True)
        serve_until_stopped(create_app(desk, token, hide_names), listener)


def create_app(desk: Desk, token: str, hide_names: bool) -> Starlette:
    site, root = _MarkingSite(desk), f"/{token}/"

    @asynccontextmanager
    async def lifespan(_app: Starlette) -> AsyncIterator[None]:
        yield
        desk.publish_or_say_why()

    async def admit(request: Request, respond: RequestResponseEndpoint) -> Response:
        if not secrets.compare_digest(request.url.path[: len(root)].encode(), root.encode()):
            return PlainTextResponse("Open the whole address that `droidlab mark` printed.", 403)
        # A sandboxed frame may be sent no cookie, so its address says it too.
        names = request.query_params.get("names") or request.cookies.get("names")
        request.state.hides_names = names == "hidden" if names else hide_names
        desk.release(request.query_params.get("leaving", ""))
        response = await respond(request)
        response.headers.update(_HEADERS)
        response.headers.setdefault(_POLICY, _FOR_OUR_PAGES)
        return response

    return Starlette(
        routes=[
            Route(root, site.overview),
            Route(f"{root}answer", site.answer),
            Route(f"{root}next", site.next),
            Route(f"{root}file", site.file),
            Route(f"{root}download", site.download),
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
    """A handler that is a coroutine has the desk to itself. The others only read the folder."""

    def __init__(self, desk: Desk) -> None:
        self.desk = desk

    async def overview(self, request: Request) -> Response:
        """Every question or, given one, every answer to it."""
        marks = self.desk.marks()
        if not request.query_params.get("question"):
            return self._page("questions.html", request, marks=marks, question=None)
        question = self._question(request)
        return self._page(
            "question.html",
            request,
            marks=marks,
            question=question,
            blanks=self.desk.unmarked_blanks(question, marks),
            taken=self.desk.held(question),
        )

    async def answer(self, request: Request) -> Response:
        question, submission = self._question(request), self._submission(request)
        if not (page := request.query_params.get("page")):
            return self._to_answer(submission, question)
        self.desk.hold(submission, question, page)
        marks, in_order = self.desk.marks(), self.desk.in_order(request.state.hides_names)
        return self._page(
            "answer.html",
            request,
            marks=marks,
            question=question,
            submission=submission,
            place=[other.id for other in in_order].index(submission.id),
            first_file=file_for(question.name, submission),
            is_taken=submission.id in self.desk.held(question, except_by=page),
            reusable=reusable_comments(marks, question),
            form={
                "submission": handle(submission),
                "question": question.name,
                "version": version(marks.of(submission, question)),
                "answer": answer_digest(submission, question),
            },
            mask=self._mask(request),
        )

    async def next(self, request: Request) -> Response:
        question, after = self._question(request), request.query_params.get("after", "")
        if submission := self.desk.next_due(question, after, request.state.hides_names):
            return self._to_answer(submission, question)
        return RedirectResponse(_address("./", question), 303)

    def file(self, request: Request) -> Response:
        desk, question = self.desk, self._question(request).name
        cells = shown_cells(
            self._file(request), question, desk.folder, desk.cohort, self._mask(request)
        )
        page = desk.pages.render("marking/file.html", cells=cells, query=request.url.query)
        return HTMLResponse(page.encode(errors="replace"), headers={_POLICY: _FOR_STUDENTS_FILES})

    def download(self, request: Request) -> Response:
        file = self._file(request)
        name = quote(self._mask(request)(PurePosixPath(file.path).name), safe="")
        headers = {
            _POLICY: _FOR_STUDENTS_FILES,
            "Content-Disposition": f"attachment; filename*=UTF-8''{name}",
        }
        return Response(
            self.desk.folder.kept(file.stored), 200, headers, "application/octet-stream"
        )

    async def save(self, request: Request) -> Response:
        form = TypeAdapter(MarkForm).validate_json(await request.body())
        reply = {"version": version(self.desk.save(form))}
        return JSONResponse(reply, background=BackgroundTask(self.desk.publish_or_say_why))

    async def blanks(self, request: Request) -> Response:
        self.desk.give_blanks_zero(question := self._question(request))
        publishing = BackgroundTask(self.desk.publish_or_say_why)
        return RedirectResponse(_address("./", question), 303, background=publishing)

    async def script(self, _request: Request) -> Response:
        script = files("droidlab.term").joinpath("templates/marking/marking.js").read_bytes()
        return Response(script, media_type="text/javascript")

    def _question(self, request: Request) -> CohortQuestion:
        return self.desk.question(request.query_params.get("question", ""))

    def _submission(self, request: Request) -> GradedSubmission:
        return self.desk.submission(request.query_params.get("submission", ""))

    def _file(self, request: Request) -> KeptFile:
        for number, file in enumerate(self._submission(request).files or []):
            if str(number) == request.query_params.get("file") and file.stored:
                return file
        raise UserError("The submission has no such file. Reload the page.")

    def _mask(self, request: Request) -> Mask:
        return name_mask(self._submission(request)) if request.state.hides_names else str

    def _to_answer(self, submission: GradedSubmission, question: CohortQuestion) -> Response:
        page = self.desk.hold(submission, question)
        return RedirectResponse(_address("answer", question, submission, page=page), 303)

    def _page(self, template: str, request: Request, **values: object) -> Response:
        page = self.desk.pages.render(
            f"marking/{template}",
            hides_names=request.state.hides_names,
            submissions=self.desk.in_order(request.state.hides_names),
            address=_address,
            # Following such a link lets go of the answer that this page holds.
            leave_for=partial(_address, leaving=request.query_params.get("page", "")),
            points_text=points_text,
            **values,
        )
        return HTMLResponse(page.encode(errors="replace"))


def _address(
    path: str,
    question: CohortQuestion | None = None,
    submission: GradedSubmission | None = None,
    **more: object,
) -> str:
    named = {
        "question": question and question.name,
        "submission": submission and handle(submission),
    }
    given = {name: value for name, value in (named | more).items() if value not in (None, "")}
    return f"{path}?{urlencode(given)}"
