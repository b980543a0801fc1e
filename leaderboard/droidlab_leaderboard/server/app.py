"""The web side: one page of plain forms, and the API that the notebook calls."""

import asyncio
import logging
import time
import zlib
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from fastapi import FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse, JSONResponse, PlainTextResponse, RedirectResponse
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException

from droidlab_check.errors import UserError
from droidlab_leaderboard.pages import Pages
from droidlab_leaderboard.server import guards, students
from droidlab_leaderboard.server.chart import progress_chart
from droidlab_leaderboard.server.contest import NO_SUCH_UPLOAD, Contest, History, Receipt, Refusal
from droidlab_leaderboard.server.database import DatabaseFailure
from droidlab_leaderboard.server.students import Student

TOP_ROWS = 50
_BAD_TOKEN = "That token is not known here. Copy all of it, or ask staff for a new one."
_FAILED = "The server's database failed, and nothing was saved. It is not your fault: tell staff."
_NOTICES = {"chosen": "Your choice was saved.", "renamed": "Your pseudonym was saved."}
_UPLOAD_NOTICES = {
    "uploaded": "Your file was scored, as upload {}.",
    "repeated": "These predictions are upload {}. Sent once or twice, they use only one upload.",
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
    "form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def create_app(contest: Contest, clock: Callable[[], float] = time.time) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_app: FastAPI) -> AsyncIterator[None]:
        yield
        contest.database.close()  # Folds the write-ahead log into the one file.

    site = _BoardSite(contest, clock)
    app = FastAPI(openapi_url=None, lifespan=lifespan)
    app.get("/")(site.home)
    app.post("/sign-in")(site.sign_in)
    app.post("/sign-out")(site.sign_out)
    app.post("/upload")(site.upload_form)
    app.post("/choose")(site.choose)
    app.post("/pseudonym")(site.rename)
    app.get("/api/board")(site.api_board)
    app.post("/api/uploads")(site.api_upload)
    for kind in (UserError, HTTPException):
        app.exception_handler(kind)(site.explain)
    return app


class _BoardSite:
    """The handlers. Quick reads run on the event loop, and parsing and writing in threads."""

    def __init__(self, contest: Contest, clock: Callable[[], float]) -> None:
        self.contest, self.clock = contest, clock
        # Browsers share cookies between ports, and a host may run several assignments' boards.
        self.cookie = f"droidlab_{zlib.crc32(contest.title.encode()):x}"
        self.throttle = guards.Throttle()
        self.pages = Pages(
            __package__,
            title=contest.title,
            is_sample=contest.is_sample,
            ranked_file=contest.ranked_file,
            rules=contest.rules,
            max_pseudonym=students.MAX_PSEUDONYM,
        )
        self.turns: dict[int, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def home(self, request: Request) -> Response:
        return self._page(request)

    async def sign_in(self, request: Request) -> Response:
        guards.check_same_origin(request)
        token = (await guards.form_field(request, "token")).strip()
        if not token.isascii() or not students.authenticate(self.contest.database, token):
            raise Refusal(401, _BAD_TOKEN)
        response = RedirectResponse("/", 303)
        secure = request.url.scheme == "https"
        response.set_cookie(self.cookie, token, httponly=True, samesite="lax", secure=secure)
        return response

    async def sign_out(self, request: Request) -> Response:
        guards.check_same_origin(request)
        response = RedirectResponse("/", 303)
        response.delete_cookie(self.cookie)
        return response

    async def upload_form(self, request: Request) -> Response:
        async def read_file() -> bytes:
            limited = self._limited_upload(request, guards.MAX_FORM_BYTES)
            async with limited.form(max_files=1, max_fields=1) as form:
                file = form.get("file")
                if not isinstance(file, UploadFile) or not file.filename:
                    raise Refusal(400, f"Choose your {self.contest.ranked_file} first.")
                return await file.read()

        receipt = await self._upload(self._form_sender(request), read_file)
        done = "repeated" if receipt.is_repeat else "uploaded"
        return _done(f"{done}&upload={receipt.history.uploads[receipt.number - 1].id}")

    async def choose(self, request: Request) -> Response:
        student = self._form_sender(request)
        self.throttle.admit(student.id, self.clock())
        choice = await guards.form_field(request, "upload")
        if choice != "latest" and not choice.isdecimal():
            raise Refusal(404, NO_SUCH_UPLOAD)
        upload_id = None if choice == "latest" else int(choice)
        await run_in_threadpool(self.contest.choose, student, upload_id, self.clock())
        return _done("chosen")

    async def rename(self, request: Request) -> Response:
        student = self._form_sender(request)
        self.throttle.admit(student.id, self.clock())
        name = await guards.form_field(request, "pseudonym")
        await run_in_threadpool(self.contest.rename, student, name, self.clock())
        return _done("renamed")

    async def api_board(self) -> Response:
        rows = [
            {"rank": row.rank, "pseudonym": row.pseudonym, "public_score": row.public_score}
            for row in self.contest.board()
        ]
        return JSONResponse(rows, headers=_HEADERS)

    async def api_upload(self, request: Request) -> Response:
        token = request.headers.get("authorization", "").partition(" ")[2]
        student = students.authenticate(self.contest.database, token)
        if not student:
            raise Refusal(401, _BAD_TOKEN)
        receipt = await self._upload(student, lambda: self._limited_upload(request, 0).body())
        history = receipt.history
        answer = {
            "number": receipt.number,
            "public_score": history.uploads[receipt.number - 1].public_score,
            "is_repeat": receipt.is_repeat,
            "counted": history.counted,
            "left_today": history.left_today,
            "pseudonym": history.pseudonym,
        }
        return JSONResponse(answer, 200 if receipt.is_repeat else 201, _HEADERS)

    async def explain(self, request: Request, error: Exception) -> Response:
        if isinstance(error, HTTPException):
            status, message = error.status_code, error.detail
        elif isinstance(error, DatabaseFailure):
            logging.getLogger(__name__).error("%s", error)
            status, message = 503, _FAILED
        else:
            status, message = getattr(error, "status", 422), str(error)
        if request.url.path.startswith("/api/"):
            return JSONResponse({"error": message}, status, _HEADERS)
        try:
            return self._page(request, error=message, status=status)
        except DatabaseFailure:
            return PlainTextResponse(_FAILED, 503, _HEADERS)

    async def _upload(self, student: Student, read: Callable[[], Awaitable[bytes]]) -> Receipt:
        # Each student sends one file at a time, so nobody can fill the memory or the thread pool.
        async with self.turns[student.id]:
            self.throttle.admit(student.id, self.clock())
            data = await read()
            if len(data) > self.contest.rules.max_bytes:
                raise self._too_large()
            try:
                # The upload is timed at its last byte, or a slow one could outlast the deadline.
                return await run_in_threadpool(self.contest.upload, student, data, self.clock())
            except (Refusal, DatabaseFailure):
                raise
            except UserError as error:
                self.throttle.charge(student.id, self.clock(), guards.REJECTED_FILE_COST - 1)
                raise UserError(f"{error} No upload was used up.") from error

    def _limited_upload(self, request: Request, overhead: int) -> Request:
        return guards.limited(request, self.contest.rules.max_bytes + overhead, self._too_large())

    def _too_large(self) -> Refusal:
        return Refusal(
            413,
            f"The file is over the limit of {self.contest.rules.max_bytes / 1e6:g} MB. Upload the "
            "list of predictions, not the model. No upload was used up.",
        )

    def _viewer(self, request: Request) -> Student | None:
        token = request.cookies.get(self.cookie)
        return students.authenticate(self.contest.database, token) if token else None

    def _form_sender(self, request: Request) -> Student:
        guards.check_same_origin(request)
        student = self._viewer(request)
        if not student:
            raise Refusal(401, "Sign in with your token first.")
        return student

    def _page(self, request: Request, error: str = "", status: int = 200) -> Response:
        contest, now, student = self.contest, self.clock(), self._viewer(request)
        board, records = contest.board(), contest.records()
        history = contest.history(student, now) if student else None
        own = [(u.at, u.public_score) for u in history.uploads] if history else []
        own_row = next((row for row in board if student and row.entrant == student.entrant), None)
        rows = board if "all" in request.query_params else board[:TOP_ROWS]
        deadline, closes = contest.deadline_for(student)
        page = self.pages.render(
            "board.html",
            deadline=deadline,
            is_closed=now >= closes,
            notice=_notice(request, history) if history else "",
            error=error,
            student=student,
            history=history,
            own_row=own_row,
            rows=[*rows, own_row] if own_row and own_row not in rows else rows,
            entrants=len(board),
            records=records,
            chart=records
            and progress_chart(records, own, contest.reference_scores, contest.rules, now),
            url=str(request.base_url).rstrip("/"),
        )
        return HTMLResponse(page, status, _HEADERS)


def _notice(request: Request, history: History) -> str:
    """The message about the form that was just sent."""
    done, upload = (request.query_params.get(name, "") for name in ("done", "upload"))
    number = history.number_of(int(upload[:18])) if upload.isdecimal() else None
    if not (number and done in _UPLOAD_NOTICES):
        return _NOTICES.get(done, "")
    entry = "It is now" if number == history.counted else f"Upload {history.counted} is"
    return f"{_UPLOAD_NOTICES[done].format(number)} {entry} the entry that counts."


def _done(notice: str) -> Response:
    return RedirectResponse(f"/?done={notice}", 303)
