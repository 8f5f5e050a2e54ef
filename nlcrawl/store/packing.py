"""A parsed document as stores keep it: MessagePack inside Zstandard."""

import sys

import msgspec

from nlcrawl.content.document import Document

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_decoder = msgspec.msgpack.Decoder(Document)


def pack(document: Document) -> bytes:
    return zstd.compress(msgspec.msgpack.encode(document), level=1)


def unpack(packed: bytes) -> Document:
    return _decoder.decode(zstd.decompress(packed))
