"""What AWS's error replies mean, whatever the service."""

import re
from collections.abc import Callable, Mapping

from outwait.errors import (
    AccessDenied,
    InvalidRequest,
    OutcomeUnknown,
    OutwaitError,
    ProviderFailed,
    Transient,
)
from outwait.http import foreign_reply

Meanings = Mapping[str, Callable[[str], OutwaitError | Transient]]

# A pause this long refills the smallest bucket of requests, that of StartInstances.
THROTTLE_SECONDS = 3

# Each service has its own codes, and a proxy may drop them, so the status and the message count as well.
_THROTTLE = re.compile(r"Throttl|RequestLimitExceeded|TooManyRequests|PriorRequestNotComplete|SlowDown")
_THROTTLE_MESSAGE = re.compile(r"\b(rate|request limit) exceeded", re.IGNORECASE)
_DENIAL_MESSAGE = re.compile(r"\bnot authorized to\b", re.IGNORECASE)
_BAD_CREDENTIALS = {
    "AuthFailure",
    "ExpiredToken",
    "ExpiredTokenException",
    "UnrecognizedClientException",
    "RequestExpired",
    "InvalidClientTokenId",
    "SignatureDoesNotMatch",
    "InvalidSignatureException",
    "IncompleteSignature",
    "MissingAuthenticationToken",
}
_DENIALS = {"UnauthorizedOperation", "AccessDenied", "AccessDeniedException", "OptInRequired", "Blocked"}


class Throttled(Transient):
    """The account has used up its requests, or its instances, for now."""


class NoCapacity(Transient):
    """EC2 lacks room for some instance of the call."""


class Raced(Transient):
    """Some resource of the call has changed since it was listed."""


class BadCredentials(AccessDenied):
    """The caller itself was refused. Other denials may be about only one instance of a call."""

    default_hint = "Check the AWS credentials, and that the region is enabled for the account."

    @property
    def code(self) -> str:
        return AccessDenied.__name__


def classify(
    code: str, status: int, message: str, meanings: Meanings, write: bool, denial_hint: str
) -> OutwaitError | Transient:
    """`meanings` are the service's own codes. A reply with no code has its status as `code`."""
    code = code.removeprefix("Client.").removeprefix("Server.")
    if status == 429 or _THROTTLE.search(code) or _THROTTLE_MESSAGE.search(message):
        return Throttled(message, retry_after=THROTTLE_SECONDS)
    if code in meanings:
        return meanings[code](message)
    if code.startswith("Insufficient") and "Capacity" in code:
        return NoCapacity(message)
    if status >= 500 or status == 408 or code.startswith("RequestTimeout"):
        return (OutcomeUnknown if write else Transient)(message)
    if code in _BAD_CREDENTIALS:
        return BadCredentials(message)
    if code in _DENIALS or _DENIAL_MESSAGE.search(message):
        return AccessDenied(message, denial_hint)
    if code.isdecimal():
        return foreign_reply(message)
    if status in (401, 403):
        return AccessDenied(message, denial_hint)
    return ProviderFailed(message) if "LimitExceeded" in code else InvalidRequest(message)
