"""Calls to any AWS service through boto3: never retried by the SDK, and sorted into our errors."""

import threading
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

import httpx
from botocore import exceptions
from botocore.config import Config
from botocore.parsers import ResponseParserError

from outwait.context import Context
from outwait.errors import (
    AccessDenied,
    Conflict,
    InvalidRequest,
    OutcomeUnknown,
    OutwaitError,
    ProviderFailed,
    RetryLimit,
    Transient,
)
from outwait.http import is_private_channel
from outwait.providers.aws.connection import AwsConnection

if TYPE_CHECKING:
    from mypy_boto3_ec2 import EC2Client  # noqa: F401 (Ec2 names it in quotes)

T = TypeVar("T")
ClientT = TypeVar("ClientT")

_CONNECT_SECONDS = 4
_READ_SECONDS = 25
_MESSAGE_LENGTH = 400
# The smallest bucket of requests, that of StartInstances, is full again by then.
THROTTLE_SECONDS = 3

_PAGE_TOKENS = ("NextToken", "nextToken", "Marker")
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
_NEVER_SENT = (
    exceptions.EndpointConnectionError,
    exceptions.ConnectTimeoutError,
    exceptions.ProxyConnectionError,
)
_NO_ANSWER = (exceptions.ConnectionError, exceptions.HTTPClientError, exceptions.IncompleteReadError)

# A boto3 session may be shared by threads only while one at a time makes a client.
_making_a_client = threading.Lock()


class Throttled(Transient):
    """The account has used up its requests, or its instances, for now."""


class NoCapacity(Transient):
    """EC2 lacks room for some instance of the call."""


class Raced(Transient):
    """Some resource of the call has changed since it was listed."""


class BadCredentials(AccessDenied):
    """Says nothing about the instances of a call, unlike other denials."""

    default_hint = "Check the AWS credentials, and that the region is enabled for the account."

    @property
    def code(self) -> str:
        return AccessDenied.__name__


@dataclass(frozen=True)
class _AssumedRole:
    keys: dict[str, str] = field(repr=False)
    expires_at: datetime
    clients: dict[tuple[str, str], Any] = field(default_factory=dict)


class Aws(Generic[ClientT]):
    """One service in one region. A subclass names the service, and says what its own error codes mean."""

    # The name that boto3 and a connection's `endpoints` use, and the one for messages.
    service: ClassVar[str]
    title: ClassVar[str]
    # These outrank the HTTP status: a 500 listed here is known not to have changed anything.
    meanings: ClassVar[Mapping[str, Callable[[str], OutwaitError | Transient]]] = {}

    def __init__(self, connection: AwsConnection, region: str, context: Context) -> None:
        others = (connection.endpoints or {}).values()
        for endpoint in filter(None, (connection.endpoint, connection.sts_endpoint, *others)):
            if not (connection.allow_http or is_private_channel(httpx.URL(endpoint))):
                raise InvalidRequest(
                    f"AWS at {httpx.URL(endpoint).host} would get credentials without HTTPS.",
                    "Use an https:// endpoint, or set `allow_http: true` in the connection.",
                )
        self._connection = connection
        self._region = region
        self._context = context

    def call(self, call: Callable[[ClientT], T], *, write: bool = False) -> T:
        role = self._role()
        try:
            return self._translated(self.title, lambda: call(self._client(role)), write=write)
        except BadCredentials:
            if role is None:
                raise
        renewed = self._role(rejected=role)
        return self._translated(self.title, lambda: call(self._client(renewed)), write=write)

    def pages(self, operation: str, key: str, read: Callable[[Any], T], **query: Any) -> Iterator[list[T]]:
        """Page by page, `read` of each item under `key`. A page is fetched only when it is asked for."""
        replies: Iterator[dict[str, Any]]
        tokens: set[str] = set()

        def first(client: Any) -> list[T] | None:
            nonlocal replies
            replies = iter(client.get_paginator(operation).paginate(**query))
            return following()

        def following() -> list[T] | None:
            if (reply := next(replies, None)) is None:
                return None
            for token in filter(None, map(reply.get, _PAGE_TOKENS)):
                if token in tokens:
                    raise Transient(f"{self.title}'s list leads back to a page that it already gave")
                tokens.add(token)
            # The paginator holds on to a reply while it fetches the next, so the items are taken out.
            return [read(item) for item in reply.pop(key)]

        page = self.call(first)
        while page is not None:
            yield page
            page = self._translated(self.title, following, write=False)

    def _client(self, role: _AssumedRole | None) -> ClientT:
        place = self.service, self._region
        client: ClientT
        if role is None:
            key = *place, self._connection.endpoint_of(self.service)
            client = self._context.services.cache.get(key, lambda: self._make_client(self.service))
            return client
        if place not in role.clients:
            role.clients[place] = self._make_client(self.service, **role.keys)
        client = role.clients[place]
        return client

    def _role(self, rejected: _AssumedRole | None = None) -> _AssumedRole | None:
        if self._connection.role_arn is None:
            return None
        return self._context.login(self._connection, self._assume_role, rejected=rejected)

    def _assume_role(self) -> _AssumedRole:
        connection = self._connection
        request = {"RoleArn": connection.role_arn, "RoleSessionName": "outwait"}
        if connection.external_id:
            request["ExternalId"] = connection.external_id.get_secret_value()

        def assume() -> _AssumedRole:
            sts = self._make_client("sts")
            given = sts.assume_role(**request)["Credentials"]
            for name in ("SecretAccessKey", "SessionToken"):
                self._context.services.redactor.learn(given[name])
            keys = {
                "aws_access_key_id": given["AccessKeyId"],
                "aws_secret_access_key": given["SecretAccessKey"],
                "aws_session_token": given["SessionToken"],
            }
            return _AssumedRole(keys, given["Expiration"])

        return self._translated("STS", assume, write=False)

    def _make_client(self, service: Any, **keys: Any) -> Any:
        # The SDK's retries sleep, and would repeat a write whose outcome is unknown.
        config = Config(
            connect_timeout=_CONNECT_SECONDS,
            read_timeout=_READ_SECONDS,
            retries={"total_max_attempts": 1},
            user_agent_extra="outwait",
        )
        endpoint = self._connection.endpoint_of(service)
        with _making_a_client:
            session = self._context.services.aws_session()
            return session.client(service, self._region, endpoint_url=endpoint, config=config, **keys)

    def _translated(self, service: str, call: Callable[[], T], *, write: bool) -> T:
        if self._context.seconds_left() < _CONNECT_SECONDS + _READ_SECONDS:
            raise Transient(f"{service} is answering too slowly")
        unanswered = OutcomeUnknown if write else Transient
        try:
            return call()
        except exceptions.ClientError as error:
            raise self._meaning(service, error, unanswered) from None
        except exceptions.BotoCoreError as error:
            message = self._tidy(f"No answer from {service}: {error}")
            if "CERTIFICATE_VERIFY_FAILED" in message:
                raise AccessDenied(message, "Check the connection's endpoint and AWS_CA_BUNDLE.") from None
            if isinstance(error, _NO_ANSWER):
                raise (Transient if isinstance(error, _NEVER_SENT) else unanswered)(message) from None
            if isinstance(error, exceptions.ParamValidationError):
                raise InvalidRequest(self._tidy(str(error))) from None
            raise BadCredentials(self._tidy(f"{service} cannot be called: {error}")) from None
        # botocore parses any XML, an HTML page too, into a reply that lacks its fields.
        except (ResponseParserError, KeyError, ValueError):
            raise unanswered(f"{service} gave an unreadable reply") from None

    def _meaning(
        self, service: str, error: exceptions.ClientError, unanswered: type[Transient]
    ) -> OutwaitError | Transient:
        stated = error.response.get("Error", {})
        status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 500)
        code = stated.get("Code") or str(status)
        # The encoded part is long, differs on every call and means nothing until it is decoded.
        reason = (stated.get("Message") or "").partition("Encoded authorization failure message")[0]
        message = self._tidy(f"{service} answered {code}: {reason}")
        if code in _THROTTLES or status == 429:
            return Throttled(message, retry_after=THROTTLE_SECONDS)
        if service == self.title and code in self.meanings:
            return self.meanings[code](message)
        if code.startswith("Insufficient") and "Capacity" in code:
            return NoCapacity(message)
        if status >= 500 or status == 408:
            return unanswered(message)
        if code.isdecimal():
            wrong_place = InvalidRequest(message, "Check the connection's endpoint: this is not AWS's reply.")
            return Transient(message, patience=RetryLimit(30, wrong_place))
        return _refusal(code, message)

    def _tidy(self, message: str) -> str:
        return " ".join(self._context.services.redactor.text(message).split())[:_MESSAGE_LENGTH]


class Ec2(Aws["EC2Client"]):
    service = "ec2"
    title = "EC2"
    meanings: ClassVar = {
        "IncorrectInstanceState": Raced,
        "IncorrectSpotRequestState": Raced,
        "InvalidInstanceID.NotFound": Raced,
        "OperationNotPermitted": Conflict,
        "UnsupportedOperation": Conflict,
    }


class AutoScaling(Aws[Any]):
    service = "autoscaling"
    title = "Auto Scaling"
    meanings: ClassVar = {
        "ResourceContention": Transient,
        "ScalingActivityInProgress": Transient,
        "ServiceLinkedRoleFailure": ProviderFailed,
        "ValidationError": ProviderFailed,
    }


def _refusal(code: str, message: str) -> OutwaitError:
    if code in _BAD_CREDENTIALS:
        return BadCredentials(message)
    if code in _DENIALS:
        return AccessDenied(message, "Grant the permissions in docs/providers/aws.md; a stack's are opt-in.")
    return ProviderFailed(message) if "LimitExceeded" in code else InvalidRequest(message)
