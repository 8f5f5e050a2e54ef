"""The sampling methods, by name. Light to import: a sampler is loaded when it is used."""

from importlib import import_module
from typing import TYPE_CHECKING

from nlcrawl.errors import UsageError
from nlcrawl.sampling.world import Plan, Sample, World

if TYPE_CHECKING:
    from nlcrawl.sampling.lexicon import Lexicon

METHODS = ("uniform", "nl", "bb", "pool", "native")
"""Each names a module of this package that has `draw(world, lexicon, plan)`."""


def draw(method: str, world: World, lexicon: "Lexicon", plan: Plan) -> Sample:
    """Draw a sample. The same plan and the same answers give the same sample."""
    if method not in METHODS:
        raise UsageError(f"There is no method {method!r}: choose from {', '.join(METHODS)}.")
    sample: Sample = import_module(f"{__package__}.{method}").draw(world, lexicon, plan)
    return sample
