"""A small cluster of any one kind."""

from tests.support.clusters import apply

# Longer than anything that a simulated cloud still does after a write.
AN_HOUR = 3600


class Shop:
    """A cluster named shop, whose one tier selects cart and till. The cloud also has a bystander."""

    def __init__(self, kind):
        self.kind, self.world = kind, kind.world
        self.names = ["cart", "till", "bystander"]
        for name, group in zip(self.names, ("shop", "shop", "other"), strict=True):
            kind.add(name, group)
        self.at_first = self.settings()
        self.tier = kind.selector("shop")
        self.apply()

    def apply(self, name="shop", **fields):
        return apply(self.world, {**self.tier, **fields}, name=name)

    def start(self, verb, **fields):
        return self.world.start(operation=f"cluster.{verb}", name="shop", **fields)

    def run(self, verb, **fields):
        return self.world.wait(self.start(verb, **fields))

    def ok(self, verb, **fields):
        return self.world.ok(operation=f"cluster.{verb}", name="shop", **fields)

    def delete(self, name):
        self.kind.delete(name)
        self.names.remove(name)
        del self.at_first[name]

    def settle(self):
        self.world.time.advance(AN_HOUR)

    def settings(self):
        return {name: self.kind.settings(name) for name in self.names}

    def written(self):
        return {name: writes for name in self.names if (writes := self.kind.written(name))}

    def asleep(self):
        """The members that are asleep. Every other must be awake, and not in between."""
        asleep = {name for name in self.names if self.kind.is_asleep(name)}
        assert {name for name in self.names if self.kind.is_awake(name)} == set(self.names) - asleep
        return asleep

    def assert_as_at_first(self):
        assert (self.asleep(), self.settings()) == (set(), self.at_first)


def owed(result):
    return result["output"]["owed"]


def warned(result, *words):
    return any(all(word in warning for word in words) for warning in result["warnings"])


def debt_keys(world):
    return [stored.key for shard in range(256) for stored in world.store.scan(f"debt-{shard:02x}/")]
