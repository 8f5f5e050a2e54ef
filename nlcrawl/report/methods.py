"""A paragraph for a paper's methods section, made from a run's own facts."""

from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import PurePath
from typing import Any

from nlcrawl import __version__
from nlcrawl.items import Record
from nlcrawl.report.references import WORKS
from nlcrawl.report.wording import counted, decimal, listed, number

Facts = Mapping[str, Any]

# A name in braces becomes the number of a reference.
_SAMPLERS = {
    "uniform": "weighting the results of random queries by their estimated chance of capture "
    "{capture}",
    "nl": "the NL Sampler {nl}, which picks one result of each random query",
    "bb": "Bharat and Broder's method {overlap}, which picks one result of each random query",
    "pool": "pool-based rejection sampling {pool}",
    "native": "the engine's own random order",
}
_HYBRID = "breadth first near the seeds and depth first below {traversal}"
_ORDERS = {
    "bfs": "breadth first",
    "dfs": "depth first",
    **dict.fromkeys(("hybrid", "h1", "h2", "h3"), _HYBRID),
    "best": "best first, by the relevance of the pages that link to them {traversal}",
    "hill": "by hill climbing {traversal}",
    "similarity": "by similarity to the topic {ordering}",
    "backlink": "by the number of links to them {ordering}",
    "pagerank": "by their PageRank in the graph so far {ordering}",
    "location": "by their host and path {ordering}",
    "ucs": "by the cheapest path from a seed",
    "astar": "by A* search",
    "beam": "by beam search",
    "anneal": "by simulated annealing",
    "threshold": "by threshold accepting",
    "shark": "by shark search {shark}",
    "walk": "by a random walk with jumps {walk}",
    "learned": "by a model of relevance that was learned during the crawl",
    "semantic": "by the likeness of their links' embeddings to the topic",
}
_SCOPES = {
    "hosts": "stayed on the seeds' hosts",
    "domains": "stayed in the seeds' registered domains",
    "external": "left their host",
}


class Methods:
    """Sentences, and the works that they cite, in the order of first mention."""

    def __init__(self) -> None:
        self._sentences: list[str] = []
        self.references: list[str] = []

    @property
    def text(self) -> str:
        return " ".join(self._sentences)

    def add(self, sentence: str) -> None:
        self._sentences.append(sentence)

    def __getitem__(self, work: str) -> str:
        """Cite a work."""
        if WORKS[work] not in self.references:
            self.references.append(WORKS[work])
        return f"[{self.references.index(WORKS[work]) + 1}]"


def sample_methods(summary: Facts, records: Sequence[Record], engine: str) -> Methods:
    methods, arguments = Methods(), summary["arguments"]
    methods.add(
        f"We drew {counted(len(records), 'document')} from the index of {engine}"
        f"{_when(summary, records)}, with nlcrawl {__version__}{_seed(arguments)}."
    )
    _describe_sampler(methods, summary)
    methods.add(
        f"The run made {counted(summary['queries'], 'request')} to the engine and "
        f"{counted(summary['downloads'], 'download')}."
    )
    if population := summary.get("population"):
        reach = "The documents that this lexicon reaches in this index"
        if population["lower_bound_only"]:
            methods.add(f"{reach} number at least {number(population['low'])}.")
        else:
            methods.add(f"{reach} number about {_interval(population, number)}.")
    _describe_duplicates(methods, records)
    return methods


def coverage_methods(summary: Facts, engine: str, other_engine: str) -> Methods:
    methods = Methods()
    methods.add(
        f"We compared the indexes of {engine} and of {other_engine}{_when(summary, [])}, with "
        f"nlcrawl {__version__}{_seed(summary['arguments'])}. We sampled documents from each "
        "engine, and looked for them in the other with queries made of their most telling words "
        f"{methods['overlap']}."
    )
    _describe_sampler(methods, summary)
    if (coverage := summary.get("coverage")) and coverage["ratio"] is not None:
        ratio = _interval({**coverage, "estimate": coverage["ratio"]}, number)
        methods.add(f"The size of the first index over that of the second is {ratio}.")
    return methods


def crawl_methods(summary: Facts, records: Sequence[Record]) -> Methods:
    methods, arguments = Methods(), summary["arguments"]
    seeds = sum(record.depth == 0 for record in records)
    methods.add(
        f"We crawled {counted(len(records), 'page')} from {counted(seeds, 'seed page')}"
        f"{_when(summary, records)}, with nlcrawl {__version__}{_seed(arguments)}."
    )
    strategy = arguments["strategy"]
    order = _ORDERS.get(strategy, "by a strategy of our own").format_map(methods)
    methods.add(f"URLs were fetched {order} (strategy={strategy}).")
    limits = [
        _SCOPES.get(arguments.get("scope")),
        arguments.get("max_depth") is not None
        and f"lay within {counted(arguments['max_depth'], 'link')} of a seed",
        arguments.get("allow") and f"matched “{arguments['allow']}”",
        arguments.get("deny") and f"did not match “{arguments['deny']}”",
    ]
    if any(limits):
        methods.add(f"Links were followed only if they {listed(list(filter(None, limits)))}.")
    if known := [record.relevance for record in records if record.relevance is not None]:
        topic = f"“{arguments['query']}”" if arguments.get("query") else "the example pages"
        methods.add(
            f"Relevance is the cosine between the word counts of a page and of {topic}; its mean "
            f"was {decimal(sum(known) / len(known))}."
        )
    _describe_duplicates(methods, records)
    methods.add(
        f"PageRank {methods['pagerank']}, with a damping of 0.85, and the bow-tie "
        f"{methods['bow_tie']} were computed on the links between fetched pages."
    )
    return methods


def _describe_sampler(methods: Methods, summary: Facts) -> None:
    arguments, sampler = summary["arguments"], summary.get("sampler", {})
    method = sampler.get("method", arguments["method"])
    methods.add(f"The method was {_SAMPLERS[method].format_map(methods)} (method={method}).")
    if span := sampler.get("span"):
        lexicon = (
            f"the word list {PurePath(arguments['lexicon']).name}"
            if arguments.get("lexicon")
            else f"wordfreq's list for the language “{arguments['lang']}” {methods['wordfreq']}"
        )
        length = f" of {counted(words, 'word')}" if (words := sampler.get("words")) else ""
        methods.add(f"Queries{length} came from ranks {span[0]:,} to {span[1]:,} of {lexicon}.")
    limits = [
        arguments.get("filetype") and f"be of type {listed(arguments['filetype'], 'or')}",
        arguments.get("site") and f"lie in {listed(arguments['site'], 'or')}",
        arguments.get("keywords") and f"hold {listed([f'“{w}”' for w in arguments['keywords']])}",
    ]
    if any(limits):
        methods.add(f"Documents had to {listed(list(filter(None, limits)))}.")


def _describe_duplicates(methods: Methods, records: Sequence[Record]) -> None:
    if count := sum(bool(record.duplicate_of) for record in records):
        duplicates = counted(count, "exact or near duplicate")
        methods.add(f"We kept and marked {duplicates}, found by hashes and word shingles.")


def _interval(values: Facts, show: Any) -> str:
    high = "or more" if values["high"] is None else f"to {show(values['high'])}"
    return f"{show(values['estimate'])} (95% interval {show(values['low'])} {high})"


def _seed(arguments: Facts) -> str:
    return f" and the random seed {arguments['seed']}" if "seed" in arguments else ""


def _when(summary: Facts, records: Sequence[Record]) -> str:
    times = [record.fetched_at for record in records if record.fetched_at]
    times = times or [summary[key] for key in ("started_at", "finished_at") if summary.get(key)]
    if not times:
        return ""
    first, last = day(min(times)), day(max(times))
    return f" on {first}" if first == last else f" between {first} and {last}"


def day(timestamp: str) -> str:
    return f"{date.fromisoformat(timestamp[:10]):%d %B %Y}".lstrip("0")
