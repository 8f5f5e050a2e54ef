"""The demo web's archive: files by URL, and what became of some after they were indexed."""

import io
import tarfile
from functools import cache
from importlib.resources import files

import msgspec

ARCHIVE = "web.tar.xz"
_CHANGES = "changes.json"
_HOME = "index.html"


class Changes(msgspec.Struct):
    """The engine still lists these URLs, as a real one lags behind the web."""

    moved: dict[str, str] = {}
    gone: list[str] = []
    behind_sign_in: list[str] = []


class Web(msgspec.Struct):
    files: dict[str, bytes]
    changes: Changes

    def pack(self) -> bytes:
        members = {_member_name(url): body for url, body in self.files.items()}
        members[_CHANGES] = msgspec.json.encode(self.changes)
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w:xz", format=tarfile.USTAR_FORMAT) as archive:
            for name, body in members.items():
                member = tarfile.TarInfo(name)
                member.size = len(body)
                archive.addfile(member, io.BytesIO(body))
        return packed.getvalue()

    @classmethod
    def unpack(cls, packed: bytes) -> "Web":
        with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
            members = {
                member.name: content.read()
                for member in archive
                if (content := archive.extractfile(member))
            }
        changes = msgspec.json.decode(members.pop(_CHANGES), type=Changes)
        return cls({_url(name): body for name, body in members.items()}, changes)


def shipped_archive() -> bytes:
    return files("nlcrawl.demo").joinpath("data").joinpath(ARCHIVE).read_bytes()


@cache
def shipped_web() -> Web:
    return Web.unpack(shipped_archive())


def content_type(url: str) -> str:
    return _CONTENT_TYPES.get(url.rpartition(".")[2], "text/html; charset=utf-8")


_OFFICE = "application/vnd.openxmlformats-officedocument"
_CONTENT_TYPES = {
    "doc": "application/msword",
    "docx": f"{_OFFICE}.wordprocessingml.document",
    "odt": "application/vnd.oasis.opendocument.text",
    "pdf": "application/pdf",
    "png": "image/png",
    "ppt": "application/vnd.ms-powerpoint",
    "rtf": "application/rtf",
    "txt": "text/plain; charset=utf-8",
    "xlsx": f"{_OFFICE}.spreadsheetml.sheet",
}


def _member_name(url: str) -> str:
    return url.removeprefix("http://") + (_HOME if url.endswith("/") else "")


def _url(member_name: str) -> str:
    return "http://" + member_name.removesuffix(_HOME)
