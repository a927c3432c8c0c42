"""AWS's limits on executions and items. The embedded engine keeps only the one on payloads."""

from collections import Counter

from outwait.storage.dynamodb import compress
from outwait.storage.sqlite import SqliteStore

LARGEST_ITEM = 400_000
LONGEST_CHANGE = 8_000
LONGEST_KEY = 1_024
LONGEST_CAUSE = 32_768
MOST_EVENTS = 25_000


class ItemSizedStore(SqliteStore):
    """In memory, and no more generous than DynamoDB, where large bodies are compressed."""

    def __init__(self):
        super().__init__(None)

    def swap(self, key, version, body):
        assert len(body) < LARGEST_ITEM or len(compress(body)) < LARGEST_ITEM, key
        return super().swap(key, version, body)

    def change_many(self, changes, now):
        assert len({change.key for change in changes}) == len(changes), "a key appears twice"
        for change in changes:
            assert len(change.new or "") <= LONGEST_CHANGE, change.key
            assert len(change.key.encode()) <= LONGEST_KEY, change.key
        return super().change_many(changes, now)


def history_length(execution):
    """As AWS counts it: it also logs the start of each task, and all that happens inside a Map."""
    events = execution["events"]
    tasks = sum(event["type"] == "TaskScheduled" for event in events)
    inside_maps = tasks - sum(event["type"] == "TaskStateEntered" for event in events)
    in_a_map = any(event["type"] == "MapStateEntered" for event in events)
    return len(events) + tasks + (6 * inside_maps if in_a_map else 0)


def transitions(execution):
    """As AWS bills them, at the most: each state and retry, each task inside a Map, the start and the end."""
    kinds = Counter(event["type"] for event in execution["events"])
    states = sum(count for kind, count in kinds.items() if kind.endswith("StateEntered"))
    return states + kinds["TaskScheduled"] - kinds["TaskStateEntered"] + 2


def check_limits(executions):
    for execution in executions:
        assert len(execution.get("cause") or "") <= LONGEST_CAUSE, execution["name"]
        assert history_length(execution) < MOST_EVENTS, execution["name"]
        assert len(execution["name"]) <= 80, execution["name"]
