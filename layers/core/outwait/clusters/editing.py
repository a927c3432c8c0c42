"""What applying and removing a definition share. Neither touches a member."""

from abc import abstractmethod
from collections.abc import Sequence

from outwait.clusters.debts import convert_format_1
from outwait.clusters.stored import DefinitionMemory, StoredCluster, definition_key, power_key
from outwait.lifecycle.operation import (
    Accepted,
    Act,
    Done,
    Irrelevant,
    ObservationT,
    Operation,
    RequestT,
    Situation,
    Verdict,
)
from outwait.lifecycle.record import Attempt


class EditDefinition(Operation[RequestT, ObservationT]):
    """The resource is the record's memory, so the write that saves the decision is the whole effect."""

    visibility_seconds = 0

    @property
    @abstractmethod
    def name(self) -> str: ...

    def identify(self) -> str:
        return power_key(self.name)

    @property
    def record_key(self) -> str:
        return definition_key(self.name)

    def judge(self, attempt: Attempt, observation: ObservationT, situation: Situation) -> Verdict:
        return Irrelevant()

    def act(self, step: Act, observation: ObservationT) -> Accepted:
        raise NotImplementedError("A definition is written with the decision.")

    def read_cluster(self, situation: Situation) -> StoredCluster:
        """An edit may hand members to another cluster, so what format 1 owed them becomes debts first."""
        store = self.context.services.store
        cluster = StoredCluster(self.name, None, store.get(power_key(self.name)))
        if cluster.power_record.memory.get("owed") and not self.request.dry_run:
            convert_format_1(store, self.name, situation.now)
            cluster = StoredCluster(self.name, None, store.get(power_key(self.name)))
        cluster.applied = DefinitionMemory.read(situation.memory, definition_key(self.name))
        return cluster

    def store(
        self,
        wanted: DefinitionMemory,
        before: DefinitionMemory,
        situation: Situation,
        warnings: Sequence[str],
    ) -> Done:
        if wanted.definition == before.definition:
            # A handler that is retried after its write must still report the change.
            return Done(changed=before.changed_by == situation.execution, warnings=warnings)
        return Done(changed=True, memory=wanted, warnings=warnings)
