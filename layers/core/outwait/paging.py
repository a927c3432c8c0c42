"""Reading a provider's list page by page, without trusting it to end."""

from collections.abc import Callable, Iterator
from typing import TypeVar

from outwait.errors import Transient

T = TypeVar("T")


def follow_pages(provider: str, fetch: Callable[[str | None], tuple[T, str | None]]) -> Iterator[T]:
    """`fetch` takes a page's token, None for the first, and returns that page and the next one's token.

    A page is fetched only when it is asked for, so a caller may stop early.
    """
    token = None
    tokens: set[str] = set()
    while True:
        page, token = fetch(token)
        yield page
        if not token:
            return
        if token in tokens:
            raise Transient(f"{provider}'s list leads back to a page that it already gave")
        tokens.add(token)
