"""An index in OpenSearch or Elasticsearch."""

from collections.abc import Mapping
from typing import Any

from nlcrawl.errors import NlcrawlError, UsageError
from nlcrawl.search.engine import Call, Page, Reply
from nlcrawl.search.paging import window
from nlcrawl.search.query import Capabilities, Outcome, Query
from nlcrawl.search.service import Json, Service
from nlcrawl.search.syntax import ascii_sites, phrases

_FIELDS = [
    f"OPENSEARCH_{kind}" for kind in ("URL_FIELD", "TEXT_FIELDS", "FILETYPE_FIELD", "HOST_FIELD")
]


class OpenSearch(Service):
    name = "opensearch"
    needs = "engine_url=http://HOST:9200/INDEX; OPENSEARCH_* for its fields and password"

    def __init__(self, url: str | None, settings: Mapping[str, Any]) -> None:
        super().__init__(url, settings)
        if key := self.secret(settings, "OPENSEARCH_API_KEY"):
            self.headers["Authorization"] = f"ApiKey {key}"
        elif user := settings.get("OPENSEARCH_USER"):
            self.sign_in(user, self.secret(settings, "OPENSEARCH_PASSWORD"))
        self._url_field = settings.get("OPENSEARCH_URL_FIELD") or "url"
        fields = settings.get("OPENSEARCH_TEXT_FIELDS") or "title,text,content,body"
        self._text_fields = [field.strip() for field in str(fields).split(",") if field.strip()]
        self._filetype_field = settings.get("OPENSEARCH_FILETYPE_FIELD")
        self._host_field = settings.get("OPENSEARCH_HOST_FIELD")
        self.variant = " ".join(str(settings[name]) for name in _FIELDS if settings.get(name))
        self._fields_seen = self._urls_seen = False
        filters = {"filetype": self._filetype_field, "site": self._host_field}
        self.capabilities = Capabilities(
            page_size=100,
            ceiling=10_000,
            hit_counts="exact",
            operators=frozenset({"phrase", "any", *(name for name in filters if filters[name])}),
            random_order=True,
            rate=50,
        )

    def full_path(self, path: str) -> str:
        if path == "/":
            raise UsageError("engine_url must name an index, as in http://HOST:9200/INDEX.")
        return path.rstrip("/").removesuffix("/_search") + "/_search"

    def bad_key(self, detail: str) -> Page:
        remedy = "check OPENSEARCH_USER and OPENSEARCH_PASSWORD, OPENSEARCH_API_KEY, or engine_url"
        return Page(Outcome.BAD_KEY, detail=detail, remedy=remedy)

    def ask(self, query: Query, page: int) -> Call:
        start, length = window(query, self.capabilities, page)
        body: Json = {
            "query": self._compile(query),
            "from": start,
            "size": length,
            "track_total_hits": True,
            "_source": [self._url_field],
        }
        # A query on a field that does not exist is no error: it has zero hits.
        if not self._fields_seen:
            counts = {name: {"filter": _has_any(fields)} for name, fields in self._fields().items()}
            body["aggs"] = {"index": {"global": {}, "aggs": counts}}
        # A fixed preference has the same replicas answer, so ties fall alike on every page.
        return self.call({"preference": "nlcrawl"}, body)

    def interpret(self, query: Query, page: int, reply: Reply, data: Json) -> Page | None:
        if reply.status in (400, 404) and "error" in data:
            return self._failure(str(data["error"]))
        if reply.status != 200:
            return None
        partial = data.get("_shards", {}).get("failed") or data.get("_clusters", {}).get("skipped")
        if partial or data.get("timed_out") or data.get("terminated_early"):
            return Page(Outcome.DEGRADED, detail="only part of the index answered")
        counts = data.get("aggregations", {}).get("index", {})
        for setting, fields in self._fields().items():
            if counts.get(setting, {}).get("doc_count") == 0:
                raise NlcrawlError(
                    f"No document in {self.identity} has the field {' or '.join(fields)}: "
                    f"set {setting} to the right name."
                )
        self._fields_seen = True
        found, total = data["hits"]["hits"], data["hits"]["total"]
        urls = [url for hit in found if (url := self._url_of(hit))]
        self._urls_seen |= bool(urls)
        if found and not self._urls_seen:
            raise NlcrawlError(
                f"The documents in {self.identity} have no URL in the field {self._url_field}: "
                "set OPENSEARCH_URL_FIELD to the right name."
            )
        hits = total["value"] if isinstance(total, dict) else total
        start, _ = window(query, self.capabilities, page)
        return Page.of(urls, more=bool(found) and hits > start + len(found), hits=hits)

    def _compile(self, query: Query) -> Json:
        required, alternatives = phrases(query)
        must = [self._phrase(text) for text in required]
        if alternatives:
            must.append(_any([self._phrase(text) for text in alternatives]))
        filters: list[Json] = []
        if self._filetype_field and query.scope.filetypes:
            filters.append({"terms": {self._filetype_field: list(query.scope.filetypes)}})
        if self._host_field and (sites := ascii_sites(query)):
            below = [{"wildcard": {self._host_field: f"*.{site}"}} for site in sites]
            filters.append(_any([{"terms": {self._host_field: sites}}, *below]))
        matching = {"bool": {"must": must or [{"match_all": {}}], "filter": filters}}
        if query.shuffle is None:
            return matching
        lots = {"seed": query.shuffle % 2**31, "field": "_seq_no"}
        return {
            "function_score": {"query": matching, "random_score": lots, "boost_mode": "replace"}
        }

    def _phrase(self, text: str) -> Json:
        """Unlike `query_string`, `multi_match` has no syntax, so the text stays text."""
        return {"multi_match": {"query": text, "type": "phrase", "fields": self._text_fields}}

    def _fields(self) -> dict[str, list[str]]:
        """The fields that queries use, by the setting that names them."""
        fields: dict[str, list[Any]] = {
            "OPENSEARCH_TEXT_FIELDS": [field.partition("^")[0] for field in self._text_fields],
            "OPENSEARCH_FILETYPE_FIELD": [self._filetype_field],
            "OPENSEARCH_HOST_FIELD": [self._host_field],
        }
        return {setting: names for setting, names in fields.items() if names and all(names)}

    def _url_of(self, hit: Json) -> Any:
        value = hit.get("_source", {})
        if self._url_field == "_id":
            return hit["_id"]
        for step in [self._url_field] if self._url_field in value else self._url_field.split("."):
            value = value.get(step, {})
        return value[0] if value and isinstance(value, list) else value

    def _failure(self, error: str) -> Page:
        if "index_not_found" in error or "index_closed" in error:
            raise NlcrawlError(f"{self.identity} names no open index: check engine_url.")
        if "max_result_window" in error:
            raise NlcrawlError(
                f"{self.identity} lists fewer results than asked for: lower results."
            )
        if "too_many" in error:
            return Page(Outcome.REFUSED, detail="the query has too many clauses")
        raise NlcrawlError(
            f"{self.identity} cannot run the queries ({error[:200]}): "
            "check engine_url and OPENSEARCH_TEXT_FIELDS."
        )


def _any(clauses: list[Json]) -> Json:
    return {"bool": {"should": clauses, "minimum_should_match": 1}}


def _has_any(fields: list[str]) -> Json:
    return _any([{"exists": {"field": field}} for field in fields])
