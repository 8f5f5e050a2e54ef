"""Scrapy's aiohttp download handler, bound to the checked addresses and to the hosts' turns."""

import socket
from collections.abc import AsyncIterator
from urllib.parse import urlsplit

from aiohttp import ClientResponse
from aiohttp.abc import AbstractResolver, ResolveResult
from scrapy import Request
from scrapy.core.downloader.handlers._aiohttp import AiohttpDownloadHandler
from scrapy.crawler import Crawler
from scrapy.http import Response

from nlcrawl import demo
from nlcrawl.content.urls import host_of
from nlcrawl.fetch.addresses import AddressPolicy
from nlcrawl.fetch.hosts import Hosts
from nlcrawl.fetch.large import LargeBodies


class _CheckedResolver(AbstractResolver):
    def __init__(self, addresses: AddressPolicy) -> None:
        self._addresses = addresses

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        if self._addresses.is_demo(host):
            port = demo.serve()  # its URLs name no port, so that they are the same in every run
        return [
            ResolveResult(
                hostname=host,
                host=address,
                port=port,
                family=socket.AF_INET6 if ":" in address else socket.AF_INET,
                proto=0,
                flags=socket.AI_NUMERICHOST | socket.AI_NUMERICSERV,
            )
            for address in await self._addresses.resolve(host)
        ]

    async def close(self) -> None:
        """There is nothing to close."""


class DownloadHandler(AiohttpDownloadHandler):
    experimental = False

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._hosts = Hosts.of(crawler)
        self._large = LargeBodies(crawler.settings.getint("DOWNLOAD_MAXSIZE"))
        # Scrapy builds the connector and takes no options for it. Its slots already limit
        # connections, and a wait for the pool would count against DOWNLOAD_TIMEOUT.
        vars(self._session.connector).update(
            _resolver=_CheckedResolver(self._hosts.addresses), _limit=0, _limit_per_host=0
        )

    async def download_request(self, request: Request) -> Response:
        if proxy := request.meta.get("proxy"):
            self._hosts.addresses.trust([urlsplit(proxy).hostname or ""])
        if request.meta.get("search_api"):
            return await super().download_request(request)
        async with self._hosts.turn(host_of(request.url)):
            response = await super().download_request(request)
            self._large.note(response)
            return response

    def _iter_body_chunks(self, response: ClientResponse) -> AsyncIterator[bytes]:  # type: ignore[override]
        return self._large.meter(response.content.iter_any())
