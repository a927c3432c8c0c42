"""What Outwait offers on Aiven."""

from outwait.manifest import Manifest

MANIFEST = Manifest(
    title="Aiven",
    connection="connection.AivenConnection",
    operations={
        "vpc.create": "create_vpc.CreateVpc",
        "vpc.delete": "delete_vpc.DeleteVpc",
        "vpc.get": "get_vpc.GetVpc",
    },
    kinds={"service": "services.ServiceSelector"},
)
