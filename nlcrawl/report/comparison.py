"""What the report of a comparison of strategies shows."""

from collections.abc import Mapping
from typing import Any

from nlcrawl.report.charts import Series, plot

_CURVES = {
    "harvest": "Harvest",
    "backlink": "Share of the most linked pages",
    "pagerank": "Share of the pages with most PageRank",
}


def comparison_facts(comparison: Mapping[str, Any]) -> dict[str, Any]:
    ranked = dict(sorted(comparison["strategies"].items(), key=lambda s: -(s[1]["harvest"] or 0)))
    curves = {
        name: plot(
            "Pages fetched",
            title,
            [Series(strategy, one["curves"].get(name, ())) for strategy, one in ranked.items()],
        )
        for name, title in _CURVES.items()
    }
    by_depth = [
        Series(strategy, [(level["depth"], level["mean_relevance"]) for level in one["by_depth"]])
        for strategy, one in ranked.items()
    ]
    return {
        "comparison": comparison,
        "ranked": ranked,
        "curves": curves,
        "by_depth": plot("Links from a seed", "Mean relevance", by_depth),
    }
