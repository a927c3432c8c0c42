"""The demo. Every result comes from the deployed template's state machines, and is checked."""

import textwrap
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from itertools import groupby

from outwait.clusters.zones import parse_zone
from outwait.registry import OPERATIONS
from outwait_cli import terminal
from outwait_cli.backends.backend import Json
from outwait_cli.backends.sandbox import scheduled_results
from outwait_cli.documents.reference import example_request
from outwait_cli.engine.timekeeping import VirtualTime
from outwait_cli.rendering.results import mark, outcome_rows
from outwait_cli.rendering.words import counted, duration
from outwait_cli.terminal import Part
from outwait_sandbox.clouds.catalog import Clouds
from outwait_sandbox.sandbox import Sandbox

_ZONE = parse_zone("Europe/Paris")
_MONDAY_EVENING = datetime(2027, 3, 1, 19, 30, tzinfo=_ZONE)
_PROVIDERS = {
    "ovh": "OVHcloud",
    "openstack": "OpenStack",
    "aiven": "Aiven",
    "gcp": "Compute Engine",
    "aws": "EC2",
}
# What to show of each kind of resource.
_HIGHLIGHTS = {
    "ovh.ip": "{ip} → {routed_to}",
    "openstack.interface": "{fixed_ips[0][ip_address]}, {mac_address}",
    "openstack.listener": "{name}, {protocol} {protocol_port}, {provisioning_status}",
    "aiven.vpc": "{network_cidr} in {cloud_name}",
}
_REMOVED = {
    "openstack.interface": "port {port_id:.8} is detached",
    "openstack.listener": "listener {listener_id:.8} is gone",
    "aiven.vpc": "{network_cidr} is gone",
    "cluster": "{name} is forgotten",
}
# The template's schedule for each. The quarter-hour sweep fires with them, and agrees.
_SCHEDULES = {"cluster.hibernate": "NightlyHibernate", "cluster.wake": "MorningWake"}
# The example request has only machines, so the demo adds a tier for this Auto Scaling group.
_GROUP = "shop-workers"
_GROUP_TIER = {"provider": "aws", "kind": "asg", "region": "eu-west-1", "names": [_GROUP]}
_WIDTH = 80
# The simulated OVHcloud fails this address's tasks.
_STUCK_IP = "203.0.113.9"


def give_tour(*, as_json: bool) -> bool:
    """Whether everything went as it should."""
    time = VirtualTime(_MONDAY_EVENING.astimezone(UTC))
    clouds = Clouds(time)
    clouds.seed()
    if not as_json:
        terminal.say(("Outwait", "bold"), " runs slow cloud operations to a verified end.")
        terminal.say(
            ("Here, template.yaml runs on an emulator: the clouds and the clock are simulated.", "dim")
        )
    with Sandbox(time, clouds, {"TimeZone": _ZONE.key}) as sandbox:
        tour = _Tour(sandbox, as_json)
        tour.operations()
        tour.repeat_and_failure()
        tour.night()
        tour.closing()
    return not tour.surprises


class _Tour:
    def __init__(self, sandbox: Sandbox, as_json: bool) -> None:
        self._sandbox = sandbox
        self._as_json = as_json
        self.surprises = 0

    def operations(self) -> None:
        names = (name for name in OPERATIONS if not name.startswith("cluster."))
        for provider, group in groupby(names, lambda name: name.partition(".")[0]):
            self._heading(_PROVIDERS[provider])
            for name in group:
                self._run(example_request(name))

    def repeat_and_failure(self) -> None:
        move = example_request("ovh.ip.move")
        self._heading("Asking again is always safe")
        self.surprises += self._run(move, "already there, so nothing is sent")["changed"]
        self._heading("A failure says what happened, and what to do")
        self._run({**move, "ip": _STUCK_IP}, _STUCK_IP, expecting="ProviderFailed")

    def night(self) -> None:
        self._heading("One night of a cluster on three clouds, by the stack's own schedules")
        request = example_request("cluster.apply")
        request["cluster"]["tiers"].append(_GROUP_TIER)
        for match in self._run(request)["output"].get("matches", ()):
            self._say(
                (f"tier {match['number']}  ", "dim"),
                f"{match['tier']}: {counted(match['machines'], match['noun'])}",
                indent=4,
            )
        by_day = self._show_group()
        expected = {"cluster.hibernate": (0, 0, 0, 0), "cluster.wake": by_day}
        actions = []
        for fired, result in scheduled_results(self._sandbox, _MONDAY_EVENING + timedelta(hours=13)):
            # The first sweep checks that a new cluster is awake, and finds nothing to do.
            if not (result["changed"] or result["error"]):
                continue
            at, names = fired[0].at, {firing.schedule.logical_id for firing in fired}
            schedule = _SCHEDULES[result["operation"]]
            self.surprises += schedule not in names
            self._say()
            when = f"{at.astimezone(_ZONE):%a %H:%M}"
            self._say((when, "bold cyan"), "  The ", (schedule, "bold"), " schedule fires", indent=2)
            self._show_writes_since(at)
            self._show(result)
            self.surprises += self._show_group() != expected[result["operation"]]
            actions.append(result["operation"])
        self.surprises += actions != list(_SCHEDULES)
        self._heading("By hand, at any time")
        for verb in ("hibernate", "list", "wake", "get", "remove"):
            self._run(example_request(f"cluster.{verb}"))

    def closing(self) -> None:
        if self.surprises:
            terminal.note(("The demo did not go as it should. That is a bug; please report it.", "bold red"))
            return
        self._heading("Try it yourself")
        self._say(("outwait operations", "cyan"), indent=2)
        self._say(("""echo '{"operation": "cluster.list"}' | outwait run - --sandbox""", "cyan"), indent=2)

    def _run(self, request: Json, caption: str | None = None, expecting: str | None = None) -> Json:
        backend = self._sandbox.backend
        result = backend.wait(backend.start(request))
        self._show(result, caption, expecting)
        return result

    def _show(self, result: Json, caption: str | None = None, expecting: str | None = None) -> None:
        self.surprises += (result["error"] or {}).get("code") != expecting
        if self._as_json:
            terminal.write_json(result)
            return
        took = f"  {duration(result['elapsed_seconds'])}" if result["polls"] else ""
        terminal.say(
            mark(result), f"{result['operation']:<28}", caption or _highlight(result), (took, "dim"), indent=2
        )
        terminal.table(_wrapped(outcome_rows(result)), indent=4)

    def _show_writes_since(self, since: datetime) -> None:
        """From the simulated clouds' own logs, which show the order of the tiers."""
        writes = sorted(
            (effect.at, cloud.provider, effect.action)
            for cloud in self._sandbox.clouds
            for effect in cloud.effects
            if effect.at >= since
        )
        for (provider, action), group in groupby(writes, lambda write: write[1:]):
            times = [write[0] for write in group]
            service, noun = (
                ("Auto Scaling", "group") if action == "resize" else (_PROVIDERS[provider], "machine")
            )
            sentence = f"{service} is asked to {action} {counted(len(times), noun)}"
            self._say((f"{times[0].astimezone(_ZONE):%H:%M:%S}  ", "dim"), sentence, indent=4)

    def _show_group(self) -> tuple[int, ...]:
        """Its sizes come from the simulated AWS, so they don't rest on Outwait's own word."""
        group = self._sandbox.clouds.aws.group(_GROUP)
        sizes = group.min_size, group.max_size, group.desired, group.in_service
        sentence = "{}: min {}, max {}, desired {}, with {} in service".format(_GROUP, *sizes)
        self._say(("AWS shows  ", "dim"), sentence, indent=4)
        return sizes

    def _heading(self, title: str) -> None:
        self._say()
        self._say((title, "bold"))

    def _say(self, *parts: Part, indent: int = 0) -> None:
        if not self._as_json:
            terminal.say(*parts, indent=indent)


def _wrapped(rows: Iterable[tuple[Part, Part]]) -> Iterator[tuple[Part, Part]]:
    """Output that is piped, as into a build's log, is not wrapped for us."""
    for label, words in rows:
        for index, line in enumerate(textwrap.wrap(str(words), _WIDTH - len("    ProviderFailed  "))):
            yield "" if index else label, line


def _highlight(result: Json) -> str:
    kind, _, verb = result["operation"].rpartition(".")
    output = result["output"]
    if result["error"]:
        return str(result["resource"])
    if verb in ("delete", "detach", "remove"):
        return _REMOVED[kind].format(**output)
    if kind == "cluster":
        clusters = output.get("clusters", [output])
        return ", ".join(
            "{name} is {state}, {machines[running]} of {machines[total]} up".format(**cluster)
            for cluster in clusters
        )
    if kind == "ovh.ip" and not output["routed_to"]:
        return f"{output['ip']} is parked"
    return _HIGHLIGHTS.get(kind, "").format(**output) or str(result["resource"])
