"""Run many seeds on every core (`make soak`), or print the timeline of one (`make soak SEED=17`)."""

import argparse
import gc
import os
import sys
import time
from collections import Counter
from dataclasses import replace
from functools import partial
from multiprocessing import Pool

from tests.promises.harness.any_kind import AnyKind
from tests.promises.harness.scenes import TIER_OF_KIND
from tests.promises.harness.simulation import STORIES, simulate

_TIMELINES_SHOWN = 1
_BY_NAME = {story.__name__: story for story in STORIES}
_KINDS = {"/".join(kind): kind for kind in TIER_OF_KIND}


def _simulate_briefly(story, seed):
    outcome = simulate(seed, story)
    return outcome if outcome.violations else replace(outcome, timeline="")


def soak(seeds, jobs, story):
    totals, began = Counter(), time.monotonic()
    # The collector would keep walking the imported modules.
    gc.freeze()
    with Pool(jobs) as pool:
        for outcome in pool.imap_unordered(partial(_simulate_briefly, story), seeds, chunksize=8):
            broken = bool(outcome.violations)
            totals.update(executions=outcome.executions, faults=outcome.faults, writes=outcome.writes)
            totals.update(seeds=1, broken=broken)
            if broken:
                brief = f"Seed {outcome.seed}, {outcome.story}: {outcome.violations[0]}"
                print(outcome if totals["broken"] <= _TIMELINES_SHOWN else brief, flush=True)
            if totals["seeds"] % 1000 == 0:
                print(f"{totals['seeds']:,} of {len(seeds):,}", file=sys.stderr)
    print(
        "{seeds:,} seeds, {executions:,} executions, {faults:,} faults, {writes:,} writes: "
        "{broken:,} with a violation, in {0:.0f} s".format(time.monotonic() - began, **totals)
    )
    return totals["broken"]


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20_000)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--replay", type=int, metavar="SEED")
    parser.add_argument("--story", choices=_BY_NAME, help="tell this story with every seed")
    parser.add_argument("--kind", choices=_KINDS, help="tell the story of this kind with every seed")
    options = parser.parse_args(arguments)
    story = partial(AnyKind, kind=_KINDS[options.kind]) if options.kind else _BY_NAME.get(options.story)
    if options.seeds < 1:
        parser.error("--seeds must be at least 1")
    if options.replay is not None:
        outcome = simulate(options.replay, story)
        print(outcome)
        return int(bool(outcome.violations))
    return int(bool(soak(range(options.first, options.first + options.seeds), options.jobs, story)))


if __name__ == "__main__":
    sys.exit(main())
