"""Credentials for Google Cloud: a service account's key, or an AWS identity that Google trusts."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, ConfigDict, Field

from outwait.connections import BaseUrl, Connection, Secret
from outwait.fields import Model, Text, matching

AWS_TOKEN_TYPE = "urn:ietf:params:aws:token-type:aws4_request"
_TOKEN_URL = "https://oauth2.googleapis.com/token"


class _GoogleFile(Model):
    """Google's files hold more than a login needs. Nothing else in them is ever fetched or run."""

    model_config = ConfigDict(extra="ignore")


class ServiceAccountKey(_GoogleFile):
    type: Literal["service_account"]
    client_email: Text
    private_key: Secret
    private_key_id: Text | None = None
    token_uri: BaseUrl = _TOKEN_URL


class UserLogin(_GoogleFile):
    """What `gcloud auth application-default login` saves."""

    type: Literal["authorized_user"]
    client_id: Text
    client_secret: Secret
    refresh_token: Secret
    token_uri: BaseUrl = _TOKEN_URL


class Impersonation(_GoogleFile):
    """What the same command saves with --impersonate-service-account."""

    type: Literal["impersonated_service_account"]
    service_account_impersonation_url: Annotated[
        BaseUrl, matching(r"https://\S+", "it must be an https:// URL")
    ]
    source_credentials: Annotated[ServiceAccountKey | UserLogin, Field(discriminator="type")]
    delegates: list[Text] | None = None


class AwsExternalAccount(_GoogleFile):
    type: Literal["external_account"]
    audience: Text
    subject_token_type: Annotated[
        Text, matching(AWS_TOKEN_TYPE, "only AWS identities are exchanged, so create the file with --aws")
    ] = AWS_TOKEN_TYPE
    token_url: BaseUrl = "https://sts.googleapis.com/v1/token"
    service_account_impersonation_url: BaseUrl | None = None


def _of_a_known_type(credentials: object) -> object:
    kind = credentials.get("type") if isinstance(credentials, dict) else None
    if kind not in ("service_account", "external_account", "authorized_user", "impersonated_service_account"):
        raise ValueError(
            "must be the JSON object of a service account key, an AWS external account or a login by gcloud"
        )
    return credentials


class Endpoints(Model):
    """Where the paths of the services other than Compute Engine begin."""

    container: BaseUrl = "https://container.googleapis.com/v1"
    sqladmin: BaseUrl = "https://sqladmin.googleapis.com/v1"


class GcpConnection(Connection):
    provider = "gcp"

    credentials: Annotated[
        ServiceAccountKey | AwsExternalAccount | UserLogin | Impersonation,
        Field(discriminator="type"),
        BeforeValidator(_of_a_known_type),
    ]
    endpoint: BaseUrl = "https://compute.googleapis.com/compute/v1"
    endpoints: Endpoints = Field(default_factory=Endpoints, description="Those of GKE and Cloud SQL")

    @property
    def logs_in_as_outwait(self) -> bool:
        return isinstance(self.credentials, AwsExternalAccount)

    @property
    def belongs_to_a_person(self) -> bool:
        return isinstance(getattr(self.credentials, "source_credentials", self.credentials), UserLogin)
