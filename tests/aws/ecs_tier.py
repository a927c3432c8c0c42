"""A cluster whose one tier selects the services of an ECS cluster."""

import json

from tests.support.one_tier import OneTier


class EcsTier(OneTier):
    def __init__(self, world):
        super().__init__(world, "aws")
        self.tier = {"provider": "aws", "kind": "ecs", "region": "eu-west-1", "cluster": "shop"}

    def add(self, name="api", desired=4, **fields):
        return self.cloud.add_service(name, desired=desired, **fields)

    def asleep(self, *arguments, **fields):
        service = self.add(*arguments, **fields)
        self.apply()
        self.ok("hibernate")
        return service

    def written(self, name="api"):
        return [f"{each.action} {each.detail}" for each in self.cloud.effects if each.resource == name]

    def requests(self, action):
        return [json.loads(call.request.content) for call in self.calls(f"Action={action}")]
