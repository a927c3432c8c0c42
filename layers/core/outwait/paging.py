"""Reading a provider's list page by page, without trusting it to end."""

from collections.abc import Callable, Iterator
from typing import TypeVar

from outwait.errors import Transient
from outwait.limits import MIB, Oversized, received

T = TypeVar("T")

MOST_PAGES = 1000
MOST_LIST_BYTES = 128 * MIB


def follow_pages(provider: str, fetch: Callable[[str | None], tuple[T, str | None]]) -> Iterator[T]:
    """`fetch` takes a page's token, None for the first, and returns that page and the next one's token.

    A page is fetched only when it is asked for, so a caller may stop early.
    """
    token, size = None, 0
    # Only their hashes are kept, since a token can be as large as a reply.
    tokens: set[int] = set()
    for _ in range(MOST_PAGES):
        before = received.bytes
        page, token = fetch(token)
        size += received.bytes - before
        if size > MOST_LIST_BYTES:
            raise Oversized(f"{provider}'s list is larger than {MOST_LIST_BYTES // MIB} MiB.")
        yield page
        if not token:
            return
        if hash(token) in tokens:
            raise Transient(f"{provider}'s list leads back to a page that it already gave")
        tokens.add(hash(token))
    raise Transient(f"{provider}'s list has not ended after {MOST_PAGES:,} pages")
