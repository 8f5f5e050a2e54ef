"""What the report of a comparison of strategies shows."""

from collections.abc import Mapping
from typing import Any

from nlcrawl.report.charts import Series, plot

_LEVELS_SHOWN = 11
_CURVES = {"harvest": "Harvest", "backlink": "Share found", "pagerank": "Share found"}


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
        Series(
            name, [(at["depth"], at["mean_relevance"]) for at in one["by_depth"][:_LEVELS_SHOWN]]
        )
        for name, one in ranked.items()
    ]
    return {
        "comparison": comparison,
        "ranked": ranked,
        "curves": curves,
        "levels_shown": _LEVELS_SHOWN,
        "by_depth": plot("Depth", "Mean relevance", by_depth),
    }
