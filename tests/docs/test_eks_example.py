"""docs/examples/eks.yaml, through a night on the sandbox's seeded clouds."""

import pytest

from outwait_cli.stack_files import STACK_ROOT
from tests.support.clusters import at, sweep_at


@pytest.mark.large
def test_the_eks_example_goes_through_a_night(outwait, stack):
    aws = stack.clouds.aws

    def found():
        groups = (aws.nodes_of(f"billing/{name}") for name in ("system", "apps"))
        return aws.database("billing-db").status, [(group.sizes, len(group.instances)) for group in groups]

    assert outwait("cluster", "apply", STACK_ROOT / "docs/examples/eks.yaml").status == 0
    assert sweep_at(stack, at(1, "20:00")) == [("hibernate", "SUCCEEDED")]
    assert found() == ("stopped", [((0, 1, 0), 0), ((0, 1, 0), 0)])
    assert sweep_at(stack, at(2, "08:00")) == [("wake", "SUCCEEDED")]
    assert found() == ("available", [((2, 3, 2), 2), ((1, 8, 3), 3)])
    written = [effect.resource for effect in aws.effects]
    assert (len(written), written[2:4]) == (6, ["billing-db", "billing-db"])
