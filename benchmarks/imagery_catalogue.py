"""A STAC API on loopback, with paging and range requests, over a folder of items."""

import json
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

PAGE = 3
BREAK_OFF = 0  # as a fault: send half of the answer, then hang up


class Catalogue(ThreadingHTTPServer):
    def __init__(self, folder: Path) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder = folder
        self.url = f"http://127.0.0.1:{self.server_port}"
        # Method, path and the bytes sent.
        self.requests: list[tuple[str, str, int]] = []
        self.searches: list[dict] = []
        # From a request's method and path to the status that it fails with, if any.
        self.fault: Callable[[str, str], int | None] = lambda method, path: None


@contextmanager
def serving(folder: Path) -> Iterator[Catalogue]:
    with Catalogue(folder) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    server: Catalogue

    def answer(self) -> None:
        # Asked as a proxy, it answers in the name of the server that was meant.
        address = urlsplit(self.path)
        self.root = f"http://{address.netloc}" if address.netloc else self.server.url
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.failure = self.server.fault(self.command, address.path)
        file = self.server.folder / address.path.lstrip("/")
        if self.failure:
            self._send(self.failure, b"")
        elif address.path == "/":
            self._send(200, json.dumps(self._landing_page()).encode())
        elif address.path == "/search":
            self._send(200, json.dumps(self._page(json.loads(body))).encode())
        elif file.is_file():
            self._send_file(file)
        else:
            self._send(404, b"")

    do_GET = do_HEAD = do_POST = answer

    def log_message(self, *_: object) -> None:
        pass

    def _landing_page(self) -> dict:
        search = {"rel": "search", "type": "application/geo+json", "href": f"{self.root}/search"}
        return {
            "type": "Catalog",
            "stac_version": "1.0.0",
            "id": "loopback",
            "description": "Test items",
            "conformsTo": [f"https://api.stacspec.org/v1.0.0/{c}" for c in ("core", "item-search")],
            "links": [{"rel": "self", "href": self.root}, {**search, "method": "POST"}],
        }

    def _page(self, query: dict) -> dict:
        self.server.searches.append(query)
        start, end = query["datetime"].split("/")
        texts = (file.read_text() for file in sorted(self.server.folder.glob("*/*/item.json")))
        items = [
            item
            for item in (json.loads(text.replace("{root}", self.root)) for text in texts)
            if item["collection"] in query["collections"]
            and start[:19] <= item["properties"]["datetime"][:19] <= end[:19]
            and _meet(item["geometry"], query["intersects"])
        ]
        first = query.get("next", 0)
        link = {"rel": "next", "href": f"{self.root}/search", "method": "POST", "merge": False}
        more = [{**link, "body": {**query, "next": first + PAGE}}] * (first + PAGE < len(items))
        return {"type": "FeatureCollection", "features": items[first : first + PAGE], "links": more}

    def _send_file(self, file: Path) -> None:
        size = file.stat().st_size
        wanted = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        first, last = (int(wanted[1]), min(int(wanted[2]), size - 1)) if wanted else (0, size - 1)
        with file.open("rb") as stream:
            stream.seek(first)
            content = stream.read(last + 1 - first)
        self._send(206 if wanted else 200, content, wanted and f"bytes {first}-{last}/{size}")

    def _send(self, status: int, content: bytes, part: str | None = None) -> None:
        sent = b"" if self.command == "HEAD" else content
        sent = sent[: len(sent) // 2] if self.failure == BREAK_OFF else sent
        self.server.requests.append((self.command, urlsplit(self.path).path, len(sent)))
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.send_header("Accept-Ranges", "bytes")
        if part:
            self.send_header("Content-Range", part)
        self.end_headers()
        self.wfile.write(sent)


def _meet(first: dict, second: dict) -> bool:
    """Whether any two of the geometries' polygons have boxes that overlap."""
    return any(
        all(min(a) <= max(b) and min(b) <= max(a) for a, b in zip(one, other, strict=True))
        for one in _coordinates(first)
        for other in _coordinates(second)
    )


def _coordinates(geometry: dict) -> list[list[tuple[float, ...]]]:
    polygons = geometry["coordinates"]
    polygons = [polygons] if geometry["type"] == "Polygon" else polygons
    return [list(zip(*polygon[0], strict=True)) for polygon in polygons]
