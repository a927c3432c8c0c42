"""One spelling for each id, network and keyword, so that values which mean the same compare equal.

Text that cannot be read as one is left as it is. It then equals only itself, and its field can refuse it.
"""

from ipaddress import ip_address, ip_network
from typing import Annotated
from uuid import UUID

from pydantic import AfterValidator, BeforeValidator


def canonical_id(text: str) -> str:
    """A UUID in lower case, with its dashes."""
    try:
        return str(UUID(text))
    except ValueError:
        return text


def canonical_network(text: str) -> str:
    """A range without its host bits. A bare address is a range of one."""
    try:
        return str(ip_network(text, strict=False))
    except ValueError:
        return text


def canonical_address(text: str) -> str:
    try:
        return str(ip_address(text))
    except ValueError:
        return text


def any_case(*keywords: str) -> BeforeValidator:
    """For `Annotated[Literal[...], any_case(...)]`: read these keywords in any case."""
    spellings = {keyword.lower(): keyword for keyword in keywords}
    return BeforeValidator(
        lambda value: spellings.get(value.strip().lower(), value) if isinstance(value, str) else value
    )


# These are for the fields of a provider's reply.
ShownId = Annotated[str, AfterValidator(canonical_id)]
ShownNetwork = Annotated[str, AfterValidator(canonical_network)]
