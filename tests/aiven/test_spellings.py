"""Aiven shows a range as it was first given, so ranges and ids are compared by what they mean."""

import pytest

from outwait_sandbox.clouds.faults import Fault
from tests.aiven.vpcs import CLOUD, CREATE, DELETE, GET, OTHER_RANGE, RANGE, actions, add_vpc

WITH_HOST_BITS = "10.0.0.1/24"


def test_a_create_adopts_a_vpc_that_is_listed_with_host_bits(world, aiven):
    vpc = add_vpc(aiven, WITH_HOST_BITS)

    result = world.ok(CREATE)

    assert (result["output"]["vpc_id"], result["output"]["network_cidr"], actions(aiven)) == (
        vpc.id,
        RANGE,
        [],
    )


@pytest.mark.parametrize("name", [{"network_cidr": RANGE}, {"network_cidr": WITH_HOST_BITS}, {}])
def test_a_get_and_a_delete_find_it_by_either_spelling(world, aiven, name):
    vpc = add_vpc(aiven, WITH_HOST_BITS)

    assert world.ok(GET, cloud_name=CLOUD, **name)["resource"] == f"aiven/acme/vpc/{CLOUD}/{RANGE}"
    assert (world.ok(DELETE, cloud_name=CLOUD, **name)["changed"], vpc.state) == (True, "DELETED")


def test_a_delete_that_was_identified_with_host_bits_before_an_upgrade_goes_on(world, aiven, monkeypatch):
    vpc = add_vpc(aiven, WITH_HOST_BITS)
    released = f"aiven/acme/vpc/{CLOUD}/{WITH_HOST_BITS}"
    monkeypatch.setattr("outwait.providers.aiven.vpcs.NamedVpc.identify", lambda _: released)

    assert (world.ok(DELETE, cloud_name=CLOUD)["resource"], vpc.state) == (released, "DELETED")


def test_a_newer_create_supersedes_a_delete_of_the_range_in_its_other_spelling(world, aiven):
    vpc = add_vpc(aiven, WITH_HOST_BITS)
    older = world.start(DELETE, vpc_id=vpc.id)
    world.time.advance(1)

    world.ok(CREATE)

    assert (world.wait(older)["error"]["code"], actions(aiven)) == ("Superseded", ["delete", "create"])


def test_a_range_of_a_size_that_cannot_be_built_can_still_be_named(world, aiven):
    vpc = add_vpc(aiven, "10.0.0.0/16")

    assert world.ok(GET, cloud_name=CLOUD, network_cidr="10.0.0.0/16")["output"]["vpc_id"] == vpc.id
    assert "has no mask" in world.run(DELETE, cloud_name=CLOUD, network_cidr="10.0.0.0")["error"]["message"]


def test_an_id_is_the_same_in_upper_case_and_without_dashes(world, aiven):
    vpc = add_vpc(aiven)
    aiven.add_service("orders-db", vpc).vpc_id = vpc.id.upper()

    error = world.run(DELETE, vpc_id=vpc.id.replace("-", "").upper())["error"]

    assert (error["code"], "orders-db" in error["message"], actions(aiven)) == ("Conflict", True, [])


@pytest.mark.parametrize("status", [400, 409])
def test_lingering_services_are_waited_out_whatever_the_status_and_the_words(world, aiven, status):
    vpc = add_vpc(aiven)
    body = {"message": "Services are still migrating from this VPC"}
    aiven.inject(Fault("answer", "DELETE", times=4, status=status, body=body))

    assert (world.ok(DELETE, vpc_id=vpc.id)["changed"], vpc.state) == (True, "DELETED")


def test_a_dry_run_warns_of_another_vpc_in_the_cloud(world, aiven):
    assert world.ok(CREATE, dry_run=True)["warnings"] == []
    other = add_vpc(aiven, OTHER_RANGE)

    assert other.id in world.ok(CREATE, dry_run=True)["warnings"][0]
