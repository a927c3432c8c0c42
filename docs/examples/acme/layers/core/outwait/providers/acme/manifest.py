"""What Outwait offers on Acme."""

from outwait.manifest import Manifest

MANIFEST = Manifest(
    title="Acme",
    connection="client.AcmeConnection",
    operations={"server.describe": "describe_server.DescribeServer"},
    kinds={"vm": "servers.AcmeTier"},
)
