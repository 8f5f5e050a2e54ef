"""Weights for the images of sampled pages."""

from collections.abc import Iterable, Sequence


def image_weights(pages: Iterable[tuple[float | None, Sequence[str]]]) -> dict[str, float | None]:
    """Each image's weight, from the weight and the image URLs of each sampled page.

    An image is in the sample unless every page that holds it was missed. Only the sampled pages
    are known to hold it, so an image that many pages share, such as a logo, weighs too much.
    """
    missed: dict[str, float | None] = {}
    for weight, urls in pages:
        for url in dict.fromkeys(urls):
            so_far = missed.get(url, 1.0)
            if weight is None or so_far is None:
                missed[url] = None
            else:
                missed[url] = so_far * (1 - 1 / max(weight, 1.0))
    return {url: None if chance is None else 1 / (1 - chance) for url, chance in missed.items()}
