"""What AWS's error replies mean, whatever the service."""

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

_THROTTLES = {"RequestLimitExceeded", "Throttling", "ThrottlingException", "RequestThrottled"}
_BAD_CREDENTIALS = {
    "AuthFailure",
    "ExpiredToken",
    "ExpiredTokenException",
    "UnrecognizedClientException",
    "RequestExpired",
    "InvalidClientTokenId",
    "SignatureDoesNotMatch",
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
    code: str, status: int, message: str, meanings: Meanings, write: bool
) -> OutwaitError | Transient:
    """`meanings` are the service's own codes. A reply with no code has its status as `code`."""
    if code in _THROTTLES or status == 429:
        return Throttled(message, retry_after=THROTTLE_SECONDS)
    if code in meanings:
        return meanings[code](message)
    if code.startswith("Insufficient") and "Capacity" in code:
        return NoCapacity(message)
    if status >= 500 or status == 408:
        return (OutcomeUnknown if write else Transient)(message)
    if code.isdecimal():
        return foreign_reply(message)
    if code in _BAD_CREDENTIALS:
        return BadCredentials(message)
    if code in _DENIALS:
        return AccessDenied(message, "Grant the permissions in docs/providers/aws.md; a stack's are opt-in.")
    return ProviderFailed(message) if "LimitExceeded" in code else InvalidRequest(message)
