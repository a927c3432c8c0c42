"""STS: assuming a role, and naming the caller."""

from outwait.clock import rfc3339
from outwait_sandbox.clouds.aws.query import Form, Query
from outwait_sandbox.clouds.aws.service import Api, AwsError, AwsService, Caller, Document
from outwait_sandbox.clouds.aws.state import RoleSession
from outwait_sandbox.clouds.fleet import digest

ROLE_KEY_PREFIX = "ASIAROLE"


class Sts(AwsService):
    def apis(self) -> dict[str, Api]:
        actions = {"AssumeRole": self._assume_role, "GetCallerIdentity": self._identity}
        return super().apis() | {"sts": Api(Query(), actions)}

    def _identity(self, caller: Caller, form: Form) -> Document:
        return {
            "Account": caller.account,
            "Arn": f"arn:aws:iam::{caller.account}:user/sandbox",
            "UserId": "AIDA",
        }

    def _assume_role(self, caller: Caller, form: Form) -> Document:
        role = form.get("RoleArn", "")
        if role not in self.state.roles or self.state.roles[role] not in (None, form.get("ExternalId")):
            raise AwsError(
                "AccessDenied", f"Not authorized to perform: sts:AssumeRole on resource: {role}", 403
            )
        key = ROLE_KEY_PREFIX + digest(role, self.now)[:12].upper()
        expires_at = self._after(int(form.get("DurationSeconds", 3600)))
        self.state.sessions[key] = RoleSession(account=role.split(":")[4], expires_at=expires_at)
        credentials = {
            "AccessKeyId": key,
            "SecretAccessKey": digest("secret", key)[:40],
            "SessionToken": digest("token", key),
            "Expiration": rfc3339(expires_at),
        }
        return {"Credentials": credentials}
