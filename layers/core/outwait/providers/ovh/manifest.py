"""What Outwait offers on OVHcloud."""

from outwait.manifest import Manifest

MANIFEST = Manifest(
    title="OVHcloud",
    connection="connection.OvhConnection",
    operations={"ip.move": "route_ip.MoveIp", "ip.park": "route_ip.ParkIp", "ip.get": "get_ip.GetIp"},
)
