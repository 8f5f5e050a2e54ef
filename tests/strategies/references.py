"""Each strategy as the manual defines it, written plainly and with no code of the project's."""

import math
import random
import re
from collections import Counter, defaultdict, deque

from tests.strategies.webs import QUERY


def cosine(text):
    page, query = Counter(text.lower().split()), Counter(QUERY.split())
    shared = sum(page[word] * query[word] for word in query)
    lengths = sum(n * n for n in page.values()) * sum(n * n for n in query.values())
    return shared / math.sqrt(lengths) if shared else 0.0


class Crawler:
    """Bookkeeping: what has been found and fetched, in order."""

    def __init__(self, web, seed=0, breadth=1):
        self.web, self.seed, self.breadth = web, seed, breadth
        self.found, self.fetched = list(web.seeds), []

    def links(self, url):
        return self.web.pages[url].links if url in self.web.pages else []

    def text(self, url):
        return self.web.pages[url].document.text

    def relevance(self, url):
        return cosine(self.text(url))

    def fetch(self, url):
        """Whether it gave a page."""
        self.fetched.append(url)
        self.found += [link for link in self.links(url) if link not in self.found]
        return url in self.web.pages

    def waiting(self, urls=None):
        urls = self.found if urls is None else dict.fromkeys(urls)
        return [url for url in urls if url not in self.fetched]

    def parents(self, url):
        return [page for page in self.fetched if url in self.links(page)]

    def anchor(self, parent, url):
        return next(text for _, text, target in self.web.pages[parent].parts if target == url)

    def greedy(self, score, after=lambda url: None):
        while waiting := self.waiting():
            seeds = self.waiting(self.web.seeds)
            url = seeds[0] if seeds else max(waiting, key=score)  # max keeps the first of equals
            self.fetch(url)
            after(url)

    def descend(self, url):
        for link in self.links(url):
            if link not in self.fetched:
                self.fetch(link)
                self.descend(link)


def bfs(c):
    queue = deque(c.web.seeds)
    while queue:
        if (url := queue.popleft()) not in c.fetched:
            c.fetch(url)
            queue += c.links(url)


def dfs(c):
    for seed in c.web.seeds:
        if seed not in c.fetched:
            c.fetch(seed)
            c.descend(seed)


def hybrid(c, breadth=None):
    for _ in range(1 + (c.breadth if breadth is None else breadth)):
        level = c.waiting()
        for url in level:
            c.fetch(url)
    for url in level:
        c.descend(url)


def best(c):
    c.greedy(lambda url: max(map(c.relevance, c.parents(url))))


def backlink(c):
    c.greedy(lambda url: len(c.parents(url)))


def similarity(c):
    def link_score(parent, url):
        until = c.fetched[: c.fetched.index(parent) + 1]
        texts = [c.text(page).lower().split() for page in until if page in c.web.pages]
        terms = []
        for word in set(QUERY.split()) & set(texts[-1]):
            idf = math.log(1 + len(texts) / sum(word in text for text in texts))
            terms += [idf] * (1 + (word in c.anchor(parent, url).lower().split()))
        return math.fsum(terms)

    scores = defaultdict(float)

    def after(page):
        for url in c.links(page):
            scores[url] = max(scores[url], link_score(page, url))

    c.greedy(scores.get, after)


def location(c):
    hosts = {seed.split("/")[2] for seed in c.web.seeds}

    def score(url):
        slashes = url.count("/") - 2 + ("?" in url) - ("/home/" in url) / 2
        return url.split("/")[2] in hosts, -slashes

    c.greedy(score)


def ranks_so_far(c):
    ranks = dict.fromkeys(c.found, 0.15)
    graph = {page: [url for url in c.links(page) if url != page] for page in c.fetched}
    for _ in range(50):
        last, ranks = ranks, dict.fromkeys(c.found, 0.15)
        for page, targets in graph.items():
            for url in targets:
                ranks[url] += 0.85 * last[page] / len(targets)
    return ranks


def pagerank(c):
    ranks, due = defaultdict(lambda: 0.15), 0
    query = set(QUERY.split())

    def signs(url):
        page = c.web.pages[url]
        capitals = " ".join(re.findall(r"\b[A-Z]+\b", c.text(url)))
        return sum(bool(query & set(t.lower().split())) for t in (page.title, page.bold, capitals))

    def after(page):
        nonlocal due
        targets = [url for url in c.links(page) if url != page]
        for url in set(c.waiting(targets)) - set(c.web.seeds):
            ranks[url] += 0.85 * ranks[page] / len(targets)
        if len(c.fetched) >= due:
            due = len(c.fetched) + max(len(c.fetched) // 8, 1)
            ranks.update((u, r) for u, r in ranks_so_far(c).items() if u not in c.web.seeds)

    c.greedy(lambda url: round(ranks[url] * (1 + max(map(signs, c.parents(url)))), 10), after)


def cheapest_first(c, guess):
    cost = dict.fromkeys(c.web.seeds, 0.0)

    def after(page):
        for url in c.waiting(c.links(page)):
            cost[url] = min(cost.get(url, math.inf), cost[page] + (1 - c.relevance(page)))

    c.greedy(lambda url: -(cost[url] + guess(url)), after)


def ucs(c):
    cheapest_first(c, lambda url: 0)


def astar(c):
    cheapest_first(c, lambda url: min(1 - cosine(c.anchor(page, url)) for page in c.parents(url)))


def shark(c):
    inherited, potential = defaultdict(float), defaultdict(float)

    def after(page):
        if page not in c.web.pages:
            return
        passed = 0.5 * (c.relevance(page) if c.relevance(page) > 0 else inherited[page])
        for link in c.web.pages[page].document.links:
            if link.url in c.fetched or link.url in c.web.seeds:
                continue
            start, end = max(link.position - 100, 0), link.position + len(link.anchor) + 100
            anchor = cosine(link.anchor)
            context = 1 if anchor > 0 else cosine(c.text(page)[start:end])
            score = 0.5 * passed + 0.5 * (0.8 * anchor + (1 - 0.8) * context)
            potential[link.url] = max(potential[link.url], score)
            inherited[link.url] = max(inherited[link.url], passed)

    c.greedy(potential.get, after)


def hill(c):
    candidates, height = c.web.seeds, -1
    while candidates:
        pages = [url for url in candidates if c.fetch(url)]
        top = max(pages, key=c.relevance, default=None)
        if top and c.relevance(top) > height and c.waiting(c.links(top)):
            candidates, height = c.waiting(c.links(top)), c.relevance(top)
        else:
            candidates, height = c.waiting()[:1], -1


def beam(c):
    candidates = c.web.seeds
    while candidates:
        pages = [url for url in candidates if c.fetch(url)]
        kept = sorted(pages, key=c.relevance, reverse=True)[:5]
        candidates = c.waiting(url for page in kept for url in c.links(page)) or c.waiting()[:5]


def cooling_search(c, accepts):
    current = max([url for url in c.web.seeds if c.fetch(url)], key=c.relevance)
    steps = 0
    while c.waiting():
        if neighbours := c.waiting(c.links(current)):
            url = random.Random(f"{c.seed} choose {len(c.fetched)}").choice(neighbours)
            if c.fetch(url):
                if accepts(c.relevance(url) - c.relevance(current), 0.1 * 0.95**steps):
                    current = url
                steps += 1
        else:
            current, steps = c.waiting()[0], 0
            c.fetch(current)


def anneal(c):
    def accepts(gain, temperature):
        draw = 1 - random.Random(f"{c.seed} accept {len(c.fetched)}").random()
        return gain >= 0 or draw <= math.exp(gain / temperature)

    cooling_search(c, accepts)


def threshold(c):
    cooling_search(c, lambda gain, temperature: gain >= -temperature)


def walk(c):
    for here in c.web.seeds:
        c.fetch(here)
    while c.waiting():
        chance = random.Random(f"{c.seed} walk {len(c.fetched)}")
        while here in c.fetched:
            links = [url for url in c.links(here) if url != here]
            here = chance.choice(links if links and chance.random() < 0.85 else c.found)
        c.fetch(here)


REFERENCES = {
    "h1": lambda c: hybrid(c, 1),
    "h2": lambda c: hybrid(c, 2),
    "h3": lambda c: hybrid(c, 3),
    **{
        reference.__name__: reference
        for reference in (
            *(bfs, dfs, hybrid, best, similarity, backlink, pagerank, location),
            *(ucs, astar, hill, beam, anneal, threshold, shark, walk),
        )
    },
}


def reference_order(name, web, **options):
    crawler = Crawler(web, **options)
    REFERENCES[name](crawler)
    return crawler.fetched
