"""The parts of Compute Engine's replies that we read, each beside the field mask that asks for them."""

from typing import Generic, Self, TypeVar

from pydantic import AwareDatetime, Field, model_validator

from outwait.providers.gcp.client import ListPage, Resource

# Google leaves out every field that a mask does not name, so this names each sign of an incomplete list.
PAGE_FIELDS = (
    "kind,nextPageToken,unreachables,warning,items/*/warning,"
    "items/*/instances(name,zone,status,statusMessage,creationTimestamp,labels,"
    "disks(type,diskEncryptionKey),metadata/items)"
)
OPERATION_FIELDS = "name,status,error,httpErrorStatusCode,httpErrorMessage"

_SIGNS_OF_A_GAP = ("UNREACHABLE", "PARTIAL_SUCCESS", "LIST_OVERHEAD_QUOTA_EXCEED")


class EncryptionKey(Resource):
    sha256: str | None = None
    kms_key_name: str | None = None


class Disk(Resource):
    type: str | None = None
    disk_encryption_key: EncryptionKey | None = None

    @property
    def needs_its_key_to_start(self) -> bool:
        key = self.disk_encryption_key
        return bool(key and key.sha256 and not key.kms_key_name)


class MetadataItem(Resource):
    key: str
    # Startup scripts live here, and may hold secrets.
    value: str = Field("", repr=False)


class Metadata(Resource):
    items: tuple[MetadataItem, ...] = ()


class Instance(Resource):
    name: str
    zone: str
    status: str = "UNKNOWN"
    status_message: str | None = None
    creation_timestamp: AwareDatetime | None = None
    labels: dict[str, str] = Field(default_factory=dict)
    disks: tuple[Disk, ...] = ()
    metadata: Metadata | None = None

    @property
    def managed_group(self) -> str | None:
        for item in self.metadata.items if self.metadata else ():
            if item.key == "created-by" and "instanceGroupManagers/" in item.value:
                return item.value.rpartition("/")[2]
        return None


class Notice(Resource):
    code: str = ""
    message: str = ""


class Warned(Resource):
    warning: Notice | None = None


class Scope(Warned):
    instances: tuple[Instance, ...] = ()


ScopeT = TypeVar("ScopeT", bound=Warned)


class AggregatedPage(ListPage, Generic[ScopeT]):
    """A page of a list that spans all zones and regions."""

    kind: str | None = None
    items: dict[str, ScopeT] = Field(default_factory=dict)
    unreachables: tuple[str, ...] = ()
    warning: Notice | None = None

    @model_validator(mode="after")
    def _is_a_list(self) -> Self:
        """Otherwise any JSON object would pass for an empty list, and a wake would skip its machines."""
        if not self.model_fields_set:
            raise ValueError("not a list")
        return self

    def gaps(self) -> list[str]:
        warnings = {"the list": self.warning} | {name: scope.warning for name, scope in self.items.items()}
        return [f"{scope} is unreachable" for scope in self.unreachables] + [
            f"{scope} is incomplete ({warning.code})"
            for scope, warning in warnings.items()
            if warning and warning.code in _SIGNS_OF_A_GAP and scope not in self.unreachables
        ]


class Page(AggregatedPage[Scope]):
    """A page of instances."""


class OperationErrors(Resource):
    errors: tuple[Notice, ...] = ()


class Operation(Resource):
    name: str = Field(min_length=1)
    status: str
    error: OperationErrors | None = None
    http_error_status_code: int | None = None
    http_error_message: str | None = None
