"""A site's URL rules, and how far each is trusted where."""

from typing import NamedTuple

import msgspec

from nlcrawl.guards.patterns import key_of, parts_of, path_shape
from nlcrawl.guards.rewrites import Order, Parameters, Rewrite, Segment

_WITNESSES = 3
"""Different pages that must bear a rule out, before it is used at all and in each directory."""
_KNOWN_VALUES = 12
"""Once so many values have made no difference, a new one is not expected to."""
_PASSES_PER_FAILURE = 4
_MAX_RULES, _MAX_TALLIES = 24, 128
_CHECK_SHARE, _PARAMETER_CHECK_SHARE = 0.1, 0.28


class Tally(msgspec.Struct, array_like=True, gc=False):
    passed: int = 0
    failed: int = 0


_UNTRIED = Tally()


class Rule(msgspec.Struct, array_like=True):
    rewrite: Rewrite
    witnesses: dict[str, str] = {}
    """Pages that had two addresses, each with its original: one error page is one witness."""
    scopes: dict[str, Tally] = {}
    """By the shape of the path."""
    values: dict[str, Tally] = {}
    """By the value that was ignored: `page=1` may change nothing where `page=2` does."""
    checked: int = 0
    """Addresses that were fetched although the rule took them for a page that has another."""
    failed: int = 0
    hidden: int = 0

    @property
    def active(self) -> bool:
        return len(self.witnesses) >= _WITNESSES

    @property
    def status(self) -> str:
        if not self.failed:
            return "trusted"
        return "limited" if self.hidden else "withdrawn"

    @property
    def can_afford_check(self) -> bool:
        """A parameter may matter on one page and not on the next, so it gets enough checks for
        one on every page that has five addresses or more."""
        share = _PARAMETER_CHECK_SHARE if isinstance(self.rewrite, Parameters) else _CHECK_SHARE
        return self.checked + 1 <= share * (self.checked + self.hidden)

    def witness(self, page: str, original: str) -> None:
        if not self.active and key_of(original) not in self.witnesses.values():
            self.witnesses.setdefault(key_of(page), key_of(original))

    def step(self, url: str) -> "Step | None":
        result, value = self.rewrite.apply(url)
        if result == url:
            return None
        return Step(self, result, path_shape(parts_of(result)[1]), value and key_of(value))


class Step(NamedTuple):
    """One rule's change to one URL."""

    rule: Rule
    result: str
    scope: str
    value: str

    @property
    def tally(self) -> Tally:
        return self.rule.scopes.get(self.scope, _UNTRIED)

    @property
    def trusted(self) -> bool:
        return self.tally.passed >= _WITNESSES and not self.tally.failed

    @property
    def refuted(self) -> bool:
        return self.tally.failed >= max(self.tally.passed, _WITNESSES)

    @property
    def value_is_harmless(self) -> bool:
        values = self.rule.values
        own = values.get(self.value, _UNTRIED)
        if not self.value or own.passed >= 2 + _PASSES_PER_FAILURE * own.failed:
            return True
        harmful = sum(tally.failed > 0 for tally in values.values())
        return not own.failed and len(values) >= _KNOWN_VALUES + _PASSES_PER_FAILURE * harmful

    def record(self, passed: bool, *, new_page: bool = True) -> None:
        """Note how the address compared with another one of its page."""
        self.rule.failed += not passed
        if new_page or not passed:
            _count(self.rule.scopes, self.scope, passed)
        if self.value:
            _count(self.rule.values, self.value, passed)


def _count(tallies: dict[str, Tally], key: str, passed: bool) -> None:
    if key in tallies or len(tallies) < _MAX_TALLIES * (1 if passed else 2):
        tally = tallies.setdefault(key, Tally())
        tally.passed += passed
        tally.failed += not passed


class Rulebook(msgspec.Struct, array_like=True):
    rules: list[Rule] = []

    def steps(self, url: str) -> list[Step]:
        """What the rules in force do to the URL. The last result names its page."""
        steps = []
        for rule in self.rules:
            if rule.active and (step := rule.step(url)) and not step.refuted:
                steps.append(step)
                url = step.result
        return steps

    def find(self, rewrite: Rewrite) -> Rule | None:
        return next((rule for rule in self.rules if rule.rewrite == rewrite), None)

    def propose(self, rewrite: Rewrite) -> Rule | None:
        """The rule with that rewrite, made if there is room. The oldest mere guess makes room."""
        if rule := self.find(rewrite):
            return rule
        if len(self.rules) >= _MAX_RULES:
            weakest = min(self.rules, key=lambda rule: len(rule.witnesses))
            if weakest.active:
                return None
            self.rules.remove(weakest)
        self.rules.append(rule := Rule(rewrite))
        # These two go last: they give addresses that nobody links to, so no twin can be found.
        self.rules.sort(key=lambda rule: isinstance(rule.rewrite, Order | Segment))
        return rule
