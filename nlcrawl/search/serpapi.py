"""Google's results, through SerpApi."""

from collections.abc import Mapping
from typing import Any

from nlcrawl.search.engine import Call, Page, Reply
from nlcrawl.search.query import Capabilities, Outcome, Query
from nlcrawl.search.service import Json, Service
from nlcrawl.search.syntax import search_box

_LANGUAGES = {"fil": "tl", "he": "iw", "nb": "no", "sh": "hr", "zh": "zh-cn"}
_MAX_WORDS = 32
"""Google ignores the words after these."""


class SerpApi(Service):
    name = "serpapi"
    needs = "SERPAPI_API_KEY (paid)"
    default_url = "https://serpapi.com/search.json"
    key_setting = "SERPAPI_API_KEY"
    # Google asks for a sign-in from the fourth page.
    capabilities = Capabilities(
        page_size=10,
        ceiling=30,
        hit_counts="estimated",
        operators=frozenset({"filetype", "site", "phrase", "any"}),
    )

    def __init__(self, url: str | None, settings: Mapping[str, Any]) -> None:
        super().__init__(url, settings)
        self.parameters.setdefault(
            "safe", "off" if self.safe_search(settings) == "off" else "active"
        )

    def ask(self, query: Query, page: int) -> Call | Page:
        text = search_box(query, self.capabilities.operators)
        if sum(word != "OR" for word in text.split()) > _MAX_WORDS:
            return Page(Outcome.REFUSED, detail="the query is too long")
        lang = query.scope.lang.lower()
        return self.call(
            {
                "engine": "google",
                "q": text,
                "start": page * self.capabilities.page_size,
                "hl": self.parameters.get("hl") or _LANGUAGES.get(lang, lang),
                "nfpr": 1,
                "filter": 0,
                "api_key": self.key,
            }
        )

    def interpret(self, query: Query, page: int, reply: Reply, data: Json) -> Page | None:
        error = str(data.get("error", ""))
        about = data.get("search_information", {})
        state = about.get("organic_results_state", "")
        if reply.status == 429 and "run out of searches" in error:
            return Page(Outcome.QUOTA, detail="the plan has run out of searches")
        if reply.status == 400 and error:
            return Page(Outcome.REFUSED, detail=error)
        if reply.status != 200 or data.get("search_metadata", {}).get("status") == "Error":
            return None
        # When nothing matches, Google may show the results of a query that it likes better.
        if state == "Fully empty" or state.startswith("Empty showing"):
            return Page(Outcome.EMPTY, hits=0)
        if error:
            return Page(Outcome.DEGRADED, detail=error)
        if "fixed spelling" in state or "showing_results_for" in about:
            return Page(Outcome.REFUSED, detail="it answered another query")
        urls = [result["link"] for result in data["organic_results"] if "link" in result]
        if not urls:
            return None
        paging = data.get("serpapi_pagination") or data.get("pagination")
        more = "next" in paging if paging else len(urls) >= self.capabilities.page_size
        total = about.get("total_results")
        return Page.of(urls, more=more, hits=total if isinstance(total, int) else None)
