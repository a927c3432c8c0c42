"""outwait cluster."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from outwait_cli import terminal
from outwait_cli.commands.by_hand import hibernate, pause, release, resume, wake
from outwait_cli.commands.history import history
from outwait_cli.running.labels import LabelOptions, describe_labels, parse_labels
from outwait_cli.running.mode import AsJson, DryRun, Mode, with_mode

app = Typer(
    no_args_is_help=True,
    help="Define clusters, and hibernate or wake them.\n\n\b\nExample:\n  outwait cluster list --sandbox",
)

Name = Annotated[str, Argument(metavar="NAME", help="The cluster.")]


@app.command()
@with_mode
def apply(
    mode: Mode,
    paths: Annotated[list[Path], Argument(metavar="PATH", help="Files or folders; - reads stdin.")],
    dry_run: DryRun = False,
    prune: Annotated[bool, Option("--prune", help="Remove the clusters that no PATH defines.")] = False,
    label: Annotated[
        list[str] | None, Option("--label", metavar="K=V", help="Prune only clusters with this label.")
    ] = None,
    strict: Annotated[
        bool,
        Option("--strict", help="Store nothing if a cluster could not work, overlaps, or strands a member."),
    ] = False,
) -> None:
    """Store definitions, and show what changes and what each tier selects.

    All are checked before any is stored. Nothing is stopped or started before the next sweep.

    \b
    Example:
      outwait cluster apply events/cluster.apply.json --dry-run --sandbox
    """
    from outwait_cli.clusters.applying import apply_clusters
    from outwait_cli.documents.loading import load_clusters

    labels = parse_labels(label)
    apply_clusters(mode, load_clusters(paths), dry_run=dry_run, prune=prune, strict=strict, labels=labels)


@app.command("list")
@with_mode
def list_all(mode: Mode, label: LabelOptions = None) -> None:
    """List clusters as they were last seen, with their next change, holds, pauses and failures.

    \b
    Example:
      outwait cluster list --sandbox
    """
    from outwait_cli.clusters.listing import list_clusters
    from outwait_cli.clusters.stack_version import check_stack_knows
    from outwait_cli.rendering.clusters import show_cluster_list
    from outwait_cli.running.following import exit_unless_succeeded, report

    labels = parse_labels(label)
    with mode.open() as backend:
        check_stack_knows(backend, {"operation": "cluster.list", "labels": labels})
        result = list_clusters(mode, backend, labels)
    if mode.as_json or result["error"]:
        exit_unless_succeeded(report(mode, [result]))
        return
    if result["output"]["clusters"]:
        show_cluster_list(result["output"]["clusters"])
    elif labels:
        terminal.note(f"No cluster has {describe_labels(labels)}.")
    else:
        terminal.note("There are no clusters. Add one with `outwait cluster apply FILE`.")
    for warning in result["warnings"]:
        terminal.warn(warning)


@app.command()
@with_mode
def get(mode: Mode, name: Name) -> None:
    """Read a cluster's tiers, and say what failed, who holds or paused it, and what happens next.

    \b
    Example:
      outwait cluster get shop --sandbox
    """
    from outwait_cli.clusters.asking import ask

    ask(mode, "cluster.get", [name])


@app.command()
@with_mode
def remove(mode: Mode, name: Name, dry_run: DryRun = False) -> None:
    """Forget a definition. Its machines and groups stay as they are.

    \b
    Example:
      outwait cluster remove shop --sandbox
    """
    from outwait_cli.clusters.asking import ask

    ask(mode, "cluster.remove", [name], dry_run=dry_run)


app.command()(hibernate)
app.command()(wake)
app.command()(release)
app.command()(pause)
app.command()(resume)


@app.command()
def preview(
    file: Annotated[Path, Argument(metavar="FILE", help="A file or folder; - reads stdin.")],
    start: Annotated[
        str | None,
        Option("--from", metavar="TIME", help="A date or timestamp in the cluster's zone; by default, now."),
    ] = None,
    days: Annotated[int, Option(min=1, max=366, metavar="N", help="How many days to show.")] = 7,
    as_json: AsJson = False,
) -> None:
    """Show when a definition would sleep and wake, offline.

    \b
    Example:
      outwait cluster preview events/cluster.apply.json --from 2027-03-29 --days 14
    """
    from outwait.clock import rfc3339
    from outwait_cli.clusters.forecast import forecast
    from outwait_cli.clusters.week import show_forecast
    from outwait_cli.documents.loading import load_clusters

    forecasts = [
        forecast(cluster.definition, start, days, whole_days=not as_json) for cluster in load_clusters([file])
    ]
    for index, coming in enumerate(forecasts):
        for warning in coming.warnings:
            terminal.warn(warning)
        if as_json:
            which = {"cluster": coming.definition.name} if len(forecasts) > 1 else {}
            for change in coming.changes():
                terminal.write_json({"at": rfc3339(change.at), "action": change.action, **which})
        else:
            if index:
                terminal.say()
            show_forecast(coming)


app.command()(history)
