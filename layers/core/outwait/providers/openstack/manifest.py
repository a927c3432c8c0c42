"""What Outwait offers on OpenStack."""

from outwait.manifest import Manifest

MANIFEST = Manifest(
    title="OpenStack",
    connection="connection.OpenStackConnection",
    operations={
        "interface.attach": "attach_interface.AttachInterface",
        "interface.detach": "detach_interface.DetachInterface",
        "interface.get": "get_interface.GetInterface",
        "listener.create": "create_listener.CreateListener",
        "listener.update": "update_listener.UpdateListener",
        "listener.delete": "delete_listener.DeleteListener",
        "listener.get": "get_listener.GetListener",
    },
    kinds={"vm": "servers.OpenStackTier"},
    certificate_fields=("cacert", "cert", "key"),
)
