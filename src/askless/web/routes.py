"""The page's addresses."""

import mimetypes
import shutil
import tempfile
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from askless import report
from askless.base.text import printable
from askless.errors import AsklessError, InvalidAnswer, InvalidOption
from askless.features.pictures import as_shown
from askless.results.result import Result
from askless.schema import limits
from askless.tables.files import WRITERS
from askless.web.guard import Guard
from askless.web.leases import Person
from askless.web.shared import SharedJob
from askless.web.views import Json, checked_name

T = TypeVar("T")

THUMBNAIL_SIDE = 96
MOST_ENTRIES = 10**6
DOWNLOADS = [
    "report.html",
    *(name + suffix for name in ("labelled", "figures") for suffix in WRITERS),
]


def application(shared: SharedJob, token: str, stop: Callable[[], None]) -> ASGIApp:
    """Starlette runs each plain function here in a thread, and each coroutine on the event loop."""
    mimetypes.add_type("text/javascript", ".js")  # Windows may say otherwise; browsers insist

    def page(_: Request) -> Response:
        return FileResponse(Path(__file__).with_name("static") / "index.html")

    def image(request: Request) -> Response:
        place = request.path_params
        path = shared.image(
            place["question"], place["side"], request.query_params.get("column", "")
        )
        if path is None:
            raise HTTPException(404, "The pool names no such image.")
        is_small = "thumbnail" in request.query_params
        content, mime = as_shown(path, THUMBNAIL_SIDE) if is_small else as_shown(path)
        return Response(
            content, headers={"Cache-Control": "private, max-age=3600"}, media_type=mime
        )

    def download(request: Request) -> Response:
        if (name := request.path_params["name"]) not in DOWNLOADS:
            raise HTTPException(404, f"The downloads are {', '.join(DOWNLOADS)}.")
        path = Path(tempfile.mkdtemp(prefix="askless-"), name)
        try:
            shared.write(partial(_save, path))
        except BaseException:
            shutil.rmtree(path.parent)
            raise
        tidy = BackgroundTask(shutil.rmtree, path.parent)
        return FileResponse(path, filename=name, background=tidy)

    async def heartbeat(request: Request) -> Response:
        sent = await _Body.read(request)
        return JSONResponse(shared.heartbeat(sent.person, present=sent.get("present", bool)))

    def close(_: Request) -> Response:
        stop()
        return JSONResponse({})

    calls: dict[str, Callable[[_Body], Json]] = {
        "next": lambda s: shared.next(s.person),
        "answer": lambda s: shared.answer(
            s.person,
            s.get("question", int),
            s.get("choice", object),
            settles=bool(s.fields.get("settles")),
        ),
        "undo": lambda s: shared.undo(s.person),
        "review": lambda s: shared.review(s.get("question", int)),
        "history": lambda s: shared.history(
            s.person,
            max(0, min(s.get("count", int), MOST_ENTRIES)),
            s.get("search", str),
            everyone=s.get("everyone", bool),
        ),
        "agreement": lambda s: shared.agreement(s.person),
        "classes": lambda _: shared.classes(),
        "rename": lambda s: shared.rename(
            s.person, s.get("choice", object), checked_name(s.get("to", str), "A class")
        ),
        "people": lambda _: shared.people(),
    }
    files = StaticFiles(packages=[("askless.web", "static"), ("askless.report", "static")])
    routes = [
        Route("/", page),
        Mount("/static", files),
        Route("/image/{question:int}/{side:int}", image),
        Route("/download/{name}", download),
        Route("/api/heartbeat", heartbeat, methods=["POST"]),
        Route("/api/close", close, methods=["POST"]),
        *(Route(f"/api/{name}", _api(call), methods=["POST"]) for name, call in calls.items()),
    ]
    app = Starlette(
        routes=routes,
        exception_handlers={AsklessError: _refuse},
        max_body_size=limits.REQUEST_BYTES,
    )
    return Guard(app, token)


def _save(path: Path, result: Result) -> None:
    """Whoever has the page answers questions, so they get no column that those hide."""
    if path.suffix == ".html":
        report.save(result.as_shown(), path)
    else:
        result.save(path, shown_only=True)


class _Body:
    """The JSON object in a request."""

    def __init__(self, fields: Json) -> None:
        self.fields = fields

    @classmethod
    async def read(cls, request: Request) -> "_Body":
        try:
            fields = await request.json()
        except (ValueError, RecursionError, ClientDisconnect):
            fields = None
        if not isinstance(fields, dict):
            raise InvalidAnswer("The request is not a JSON object.")
        return cls(fields)

    def get(self, name: str, kind: type[T]) -> T:
        if name not in self.fields or not isinstance(value := self.fields[name], kind):
            raise InvalidAnswer(f"The request lacks a valid {name!r}. Reload the page.")
        return value

    @property
    def person(self) -> Person:
        name = checked_name(self.get("name", str), "A person")
        return Person(self.get("tab", str), name, tuple(map(str, self.get("former", list))))


def _api(call: Callable[[_Body], Json]) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        return JSONResponse(await run_in_threadpool(call, await _Body.read(request)))

    return endpoint


async def _refuse(_: Request, error: Exception) -> Response:
    return PlainTextResponse(
        printable(error), 400 if isinstance(error, InvalidAnswer | InvalidOption) else 500
    )
