"""Acme's API, and the credentials for it."""

from pydantic import BaseModel

from outwait.connections import BaseUrl, Connection, Secret
from outwait.context import Context
from outwait.http import Reply


class AcmeConnection(Connection):
    provider = "acme"

    token: Secret
    endpoint: BaseUrl = "https://api.acme.example"


class Server(BaseModel):
    name: str
    account: str
    status: str
    description: str
    tags: dict[str, str]


class _Servers(BaseModel):
    servers: list[Server]


class AcmeClient:
    def __init__(self, context: Context, connection: str) -> None:
        self._connection = context.connection(AcmeConnection, connection)
        self._api = context.api("Acme", self._connection)

    def call(self, method: str, path: str, body: object = None) -> Reply:
        headers = {"Authorization": f"Bearer {self._connection.token.get_secret_value()}"}
        reply = self._api.send(method, self._connection.endpoint + path, headers=headers, json=body)
        if reply.status != 200:
            raise reply.error()
        return reply

    def servers(self) -> list[Server]:
        return self.call("GET", "/servers").parse(_Servers).servers
