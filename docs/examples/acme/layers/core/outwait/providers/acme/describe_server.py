"""acme.server.describe"""

from datetime import datetime

from outwait.providers.acme.client import AcmeClient, Server
from pydantic import BaseModel, Field

from outwait.context import Context
from outwait.fields import Text
from outwait.http import segment
from outwait.lifecycle.operation import Json, Request, Situation
from outwait.lifecycle.simple import SimpleOperation


class DescribeRequest(Request):
    server: Text = Field(description="The server's name")
    description: Text = Field(description="Shown in Acme's console")


class Described(BaseModel):
    server: str = Field(description="The server's name")
    description: str = Field(description="The description that it has now")


class DescribeServer(SimpleOperation[DescribeRequest, Server]):
    """Set a server's description."""

    request_model = DescribeRequest
    output_model = Described

    def __init__(self, request: DescribeRequest, context: Context, started_at: datetime) -> None:
        super().__init__(request, context, started_at)
        self.client = AcmeClient(context, request.connection)
        self.path = f"/servers/{segment(request.server)}"

    def identify(self) -> str:
        return f"acme/server/{self.request.server}"

    def target(self) -> Json:
        return {"description": self.request.description}

    def read(self) -> Server:
        return self.client.call("GET", self.path).parse(Server)

    def matches(self, resource: Server, target: Json) -> bool:
        return bool(resource.description == target["description"])

    def write(self, target: Json) -> None:
        self.client.call("PATCH", self.path, target)

    def describe(self, observation: Server, situation: Situation) -> Described:
        return Described(server=observation.name, description=observation.description)
