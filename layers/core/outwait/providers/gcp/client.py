"""Authorised calls to any Google Cloud service, one at a time or many at once."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

from outwait.context import Authenticator, Context
from outwait.errors import OutcomeUnknown, OutwaitError, Transient
from outwait.http import Reply, ReplyT
from outwait.limits import Oversized
from outwait.paging import follow_pages
from outwait.providers.gcp import batch
from outwait.providers.gcp.connection import GcpConnection
from outwait.providers.gcp.errors import classify

if TYPE_CHECKING:
    from outwait.providers.gcp.login import Token

Answer = Reply | Transient | OutwaitError
ItemT = TypeVar("ItemT")
# It gives a call's encoded path and query. Asking only as the call goes out lets the first leave sooner.
_Target = Callable[[], str]

# This many separate calls go out side by side, so a batch would be no faster.
_MOST_WITHOUT_A_BATCH = 16
# Google allows 1,000, but answers a batch only when its last call has ended.
_CALLS_IN_A_BATCH = 250
# A machine may have 512 KB of metadata, and this many of those still fit in one reply.
_SMALL_PAGE = "25"


class Resource(BaseModel):
    """A part of a reply. Google's field names are these in camel case."""

    model_config = ConfigDict(alias_generator=to_camel)


class ListPage(Resource):
    next_page_token: str | None = None


PageT = TypeVar("PageT", bound=ListPage)


class Google(ABC):
    """One service. All share a connection's login, and a subclass says where its own API is."""

    # The name for messages.
    title: ClassVar[str]
    has_batch_endpoint: ClassVar[bool] = False
    page_size_parameter: ClassVar[str] = "maxResults"

    def __init__(self, connection: GcpConnection, context: Context) -> None:
        self._connection = connection
        self._context = context
        self._api = context.api(self.title, connection)
        self._auth = Authenticator(context, connection, self._log_in)

    @property
    @abstractmethod
    def base_url(self) -> str:
        """Where paths begin, such as https://container.googleapis.com/v1."""

    def error(self, reply: Reply) -> OutwaitError | Transient:
        """What a failed reply means. Override it for a service's own codes and wording."""
        return classify(reply, self._context.now())

    def send(self, method: str, path: str, **options: Any) -> Reply:
        """Return the reply, whatever its status, for `read` to check. `options` are those of `Api.send`."""
        return self._auth.call(partial(self._send, method, self.base_url + path, **options), _is_rejection)

    def get(self, path: str, query: Mapping[str, str], model: type[ReplyT]) -> ReplyT:
        return self.read(self.send("GET", path, params=query), model)

    def pages(self, path: str, query: Mapping[str, str], model: type[PageT]) -> Iterator[PageT]:
        """If a page is too large to hold, it and the rest are asked for in small pages."""
        asked = dict(query)

        def fetch(token: str | None) -> tuple[PageT, str | None]:
            asked.update({"pageToken": token} if token else {})
            try:
                page = self.get(path, asked, model)
            except Oversized:
                page = self.get(path, asked | {self.page_size_parameter: _SMALL_PAGE}, model)
                asked[self.page_size_parameter] = _SMALL_PAGE
            return page, page.next_page_token

        return follow_pages(self.title, fetch)

    def read(self, answer: Answer, model: type[ReplyT]) -> ReplyT:
        if not isinstance(answer, Reply):
            raise answer
        if answer.status != 200:
            raise self.error(answer)
        return answer.parse(model)

    def call_all(
        self, method: str, items: Sequence[ItemT], target_of: Callable[[ItemT], str] = str
    ) -> list[Answer]:
        """An answer for each item, in order. Raises only before any call is sent.

        An item is an encoded path and query, unless `target_of` is given to make one of it.
        """
        targets = [partial(target_of, item) for item in items]
        answers: dict[int, Answer] = {}
        to_send = list(range(len(targets)))

        def send(token: "Token") -> bool:
            answers.update(
                zip(to_send, self._fan_out(method, [targets[at] for at in to_send], token), strict=True)
            )
            to_send[:] = [at for at in to_send if _is_rejection(answers[at])]
            return bool(to_send)

        try:
            self._auth.call(send, lambda any_rejected: any_rejected)
        except (OutwaitError, Transient) as failed_login:
            if not answers:
                raise
            answers.update(dict.fromkeys(to_send, failed_login))
        return list(answers.values())

    def _fan_out(self, method: str, targets: Sequence[_Target], token: "Token") -> list[Answer]:
        if len(targets) <= _MOST_WITHOUT_A_BATCH or not self.has_batch_endpoint:
            return self._separately(method, token, targets)
        batches = [targets[at : at + _CALLS_IN_A_BATCH] for at in range(0, len(targets), _CALLS_IN_A_BATCH)]
        answered = self._context.each(partial(self._in_a_batch, method, token), batches)
        return [answer for answers in answered for answer in answers]

    def _separately(self, method: str, token: "Token", targets: Sequence[_Target]) -> list[Answer]:
        def send(target: _Target) -> Reply:
            reply = self._send(method, self.base_url + target(), token)
            # Raising a throttle keeps the rest from being sent.
            if reply.status in (403, 429) and isinstance(error := self.error(reply), Transient):
                raise error
            return reply

        return self._context.send_each(send, targets)

    def _in_a_batch(self, method: str, token: "Token", targets: Sequence[_Target]) -> list[Answer]:
        scheme, host, base, _, _ = urlsplit(self.base_url)
        write = method != "GET"
        try:
            reply = self._send(
                "POST",
                f"{scheme}://{host}/batch{base}",
                token,
                {"Content-Type": batch.CONTENT_TYPE},
                write=write,
                content=batch.pack(method, [base + target() for target in targets]),
            )
        except (OutwaitError, Transient) as error:
            return [error] * len(targets)
        # A gateway may forward nothing but the endpoint's own path.
        if reply.status in (404, 405):
            return self._separately(method, token, targets)
        if reply.status != 200:
            return [reply] * len(targets)
        parts = batch.unpack(reply.response)
        missing = (OutcomeUnknown if write else Transient)(reply.explain("a batch with an answer missing"))
        return [replace(reply, response=parts[at]) if at in parts else missing for at in range(len(targets))]

    def _send(
        self, method: str, url: str, token: "Token", headers: Mapping[str, str] | None = None, **options: Any
    ) -> Reply:
        # Google compresses a reply only if the user agent says gzip too.
        usual = {"Authorization": f"Bearer {token.value}", "User-Agent": "outwait (gzip)"}
        return self._api.send(method, url, headers={**usual, **(headers or {})}, **options)

    def _log_in(self) -> "Token":
        # Importing google-auth is slow, and reading a definition has no need of it.
        from outwait.providers.gcp.login import log_in

        return log_in(self._connection, self._context)


class Compute(Google):
    title = "Compute Engine"
    has_batch_endpoint = True

    @property
    def base_url(self) -> str:
        return self._connection.endpoint


def _is_rejection(answer: Answer) -> bool:
    return isinstance(answer, Reply) and answer.status == 401
