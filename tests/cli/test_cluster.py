import pytest

DEV = {
    "name": "dev",
    "timezone": "UTC",
    "tiers": [{"provider": "gcp", "project": "acme-dev", "infra_id": "dev-x7k2p"}],
}
SHOP = {
    **DEV,
    "name": "shop",
    "tiers": [{"provider": "gcp", "project": "acme-dev", "labels": {"app": "shop"}}],
}
PARIS = {**DEV, "timezone": "Europe/Paris", "awake": ["Mon-Fri 08:00-20:00"], "holidays": ["FR"]}


def names(outwait):
    (result,) = outwait("cluster", "list", "--json").lines
    return [cluster["name"] for cluster in result["output"]["clusters"]]


def test_apply_takes_folders_and_shows_changes_and_matches(outwait, stack, save):
    save("clusters/dev.yaml", DEV)
    save("clusters/team/shop.yml", SHOP)
    save("clusters/.hidden/old.yaml", "not: valid")
    save("clusters/README.md", "# Clusters")
    planned = outwait("cluster", "apply", "clusters", "--dry-run")
    assert "Add the cluster shop." in planned.out
    assert "6 machines" in planned.out
    assert names(outwait) == []

    assert outwait("cluster", "apply", "clusters", "clusters/dev.yaml").status == 0
    assert names(outwait) == ["dev", "shop"]
    assert "hibernate Mon 01 Mar 20:00 UTC (awake hours end)" in outwait("cluster", "list").out


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name: b\ntimezone: Europe/Pari\ntiers: [{provider: openstack, tags: [b]}]", "line 2: timezone: "),
        (
            "name: b\nawake:\n- Mon 8:00-9:00\n- Mon 8-9\ntiers: [{provider: openstack, tags: [b]}]",
            "line 4: awake[1]",
        ),
        ("name: b\ntiers:\n- provider: gcp\n  project: acme-dev\n  labels: {}", "line 5: tiers[0].labels"),
        (
            "name: dev\ntiers: [{provider: openstack, tags: [b]}]",
            "line 1: name: dev is also defined in a.yaml",
        ),
        ("operation: cluster.list", "line 1: this is a request"),
        (
            "name: b\ntiers:\n- together:\n  - {provider: openstack, tags: [b]}\n  - provider: aws\n"
            "    kind: ags",
            "line 6: tiers[0].together[1].kind: ",
        ),
        (
            "name: b\ntiers:\n- together:\n  - {provider: openstack, tags: [b]}\n  - provider: aws\n"
            "    region: eu-west-1\n    tags:\n      env: {present: false}",
            "line 8: tiers[0].together[1].tags.env: ",
        ),
    ],
)
def test_apply_changes_nothing_unless_every_definition_is_valid(outwait, stack, save, text, message):
    ran = outwait("cluster", "apply", save("a.yaml", DEV), save("b.yaml", text))
    assert (ran.status, stack.executions()) == (2, {})
    assert f"b.yaml, {message}" in ran.err


def test_apply_warns_of_machines_that_two_definitions_share(outwait, stack):
    ran = outwait("cluster", "apply", "-", stdin=[DEV, SHOP, {**SHOP, "name": "twin"}])
    assert ran.status == 0
    assert ran.err.count("share") == 1
    assert "shop and twin share 2 machines" in ran.err


def group_tier(region):
    return {"provider": "aws", "kind": "asg", "region": region, "names": ["shop-workers"]}


def test_groups_overlap_only_where_they_are_the_same_group(outwait, stack):
    stack.connections["aws"]["again"] = stack.connections["aws"]["default"]
    here = {**DEV, "name": "here", "tiers": [{"together": [*SHOP["tiers"], group_tier("eu-west-1")]}]}
    twin = {**DEV, "name": "twin", "tiers": [group_tier("eu-west-1") | {"connection": "again"}]}
    ran = outwait("cluster", "apply", "-", stdin=[here, twin])
    assert (ran.err.count("share"), "here and twin share 1 group (shop-workers)" in ran.err) == (1, True)

    stack.clouds.aws.add_group("far", shown_as="shop-workers", region="us-east-1")
    far = {**DEV, "name": "far", "tiers": [group_tier("us-east-1")]}
    ran = outwait("cluster", "apply", "-", stdin=[here, far])
    assert (ran.out.count("1 group: shop-workers"), "share" in ran.err) == (2, False)


def test_prune_removes_the_rest_and_warns_of_machines_left_off(outwait, stack, tmp_path):
    outwait("cluster", "apply", "-", stdin=[DEV, SHOP])
    outwait("cluster", "hibernate", "shop")
    (tmp_path / "nothing").mkdir()
    assert outwait("cluster", "apply", "nothing", "--prune").status == 2
    assert (
        "Remove the cluster shop." in outwait("cluster", "apply", "-", "--prune", "--dry-run", stdin=DEV).out
    )
    assert names(outwait) == ["dev", "shop"]

    assert "stay off" in outwait("cluster", "apply", "-", "--prune", stdin=DEV).out
    assert names(outwait) == ["dev"]


def test_list_and_prune_read_every_page(outwait, stack, monkeypatch):
    monkeypatch.setattr("outwait.clusters.get._PAGE", 2)
    outwait("cluster", "apply", "-", stdin=[{**DEV, "name": name} for name in "abcde"])
    assert names(outwait) == list("abcde")
    outwait("cluster", "apply", "-", "--prune", stdin=DEV)
    assert names(outwait) == ["dev"]


def test_hibernate_wake_get_and_remove(outwait, stack):
    gcp = stack.clouds.gcp
    gcp.power("shop-app-2", on=False)
    outwait("cluster", "apply", "-", stdin=SHOP)
    assert "Tue 02 Mar 09:00 UTC" in outwait("cluster", "hibernate", "shop", "--until", "9:00").out
    assert "hibernated (2 stopped)" in outwait("cluster", "get", "shop").out
    outwait("cluster", "wake", "shop")
    assert gcp.running() & {"shop-app-1", "shop-app-2"} == {"shop-app-1"}
    outwait("cluster", "wake", "shop", "--all")
    assert "shop-app-2" in gcp.running()
    assert outwait("cluster", "remove", "shop").status == 0
    assert outwait("cluster", "get", "shop").status == 1


@pytest.mark.parametrize("arguments", [["Shop!"], ["shop", "--until", "soon"], ["shop", "--until", ""]])
def test_bad_arguments_are_refused_before_anything_runs(outwait, stack, arguments):
    assert (outwait("cluster", "wake", *arguments).status, stack.executions()) == (2, {})


def test_sweep_waits_for_the_clusters_that_are_due(outwait, stack):
    outwait("cluster", "apply", "-", stdin=[DEV, SHOP])
    assert [line["changed"] for line in outwait("sweep", "--json").lines] == [False, False]
    assert "No cluster is due" in outwait("sweep").err
    stack.time.advance(9 * 3600)
    ran = outwait("sweep", "--json")
    assert [line["output"]["state"] for line in ran.lines] == ["hibernated", "hibernated"]
    assert (ran.status, stack.clouds.gcp.running()) == (0, set())


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, ["03-26T07 wake", "03-26T19 hibernate", "03-30T06 wake", "03-30T18 hibernate"]),
        ({"auto_wake": False}, ["03-26T19 hibernate", "03-30T18 hibernate"]),
        ({"schedule": False}, []),
    ],
)
def test_preview_prints_each_change_of_state_over_easter_and_dst(outwait, changes, expected):
    ran = outwait(
        "cluster", "preview", "-", "--from", "2027-03-26", "--days", 5, "--json", stdin=PARIS | changes
    )
    assert ran.lines == [{"at": f"2027-{line[:8]}:00:00Z", "action": line[9:]} for line in expected]


@pytest.mark.parametrize(("auto_wake", "stops"), [(True, []), (False, ["2027-03-01T23:59:00Z"])])
def test_preview_agrees_with_the_sweep_about_a_window_that_ends_at_2359(outwait, stack, auto_wake, stops):
    dev = DEV | {"awake": ["Mon-Sun 00:00-23:59"], "auto_wake": auto_wake}
    ran = outwait("cluster", "preview", "-", "--from", "2027-03-01T12:00", "--days", 1, "--json", stdin=dev)
    assert ran.lines == [{"at": moment, "action": "hibernate"} for moment in stops]
    outwait("cluster", "apply", "-", stdin=dev)
    stack.time.advance(12 * 3600)
    outwait("sweep")
    assert bool(stack.clouds.gcp.effects) == bool(stops)


def test_preview_draws_a_week_with_the_share_saved(outwait):
    out = outwait("cluster", "preview", "-", "--from", "2027-03-26", stdin=PARIS).out
    assert f"Fri 26 Mar {'·' * 16}{'█' * 24}{'·' * 8} 08:00-20:00\n" in out
    assert f"Mon 29 Mar {'·' * 48} holiday\n" in out
    assert "Asleep for 119 of 167 hours: 71% saved." in out


def test_preview_warns_of_an_omitted_zone_and_refuses_a_bad_start(outwait):
    assert "its hours are UTC" in outwait("cluster", "preview", "-", stdin=DEV | {"timezone": None}).err
    ran = outwait("cluster", "preview", "-", "--from", "03/04/2027", stdin=DEV)
    assert (ran.status, "--from: '03/04/2027'" in ran.err) == (2, True)
