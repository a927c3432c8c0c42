"""What Outwait offers on Google Cloud."""

from outwait.manifest import Manifest

MANIFEST = Manifest(
    title="Google Cloud",
    connection="connection.GcpConnection",
    kinds={
        "vm": "machines.GcpTier",
        "cloudsql": "cloudsql.CloudSqlSelector",
    },
)
