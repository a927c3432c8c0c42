"""A vRack takes and releases IPs through an API of its own, with tasks of its own."""

from dataclasses import dataclass

from pydantic import AwareDatetime, BaseModel, Field, RootModel

from outwait.canonical import canonical_network
from outwait.http import segment
from outwait.providers.ovh.client import OvhClient, checked
from outwait.providers.ovh.ips import Task, checked_write


class _VrackTask(BaseModel):
    id: int
    status: str
    function: str = ""
    target: str | None = Field(None, alias="targetDomain")
    todo_date: AwareDatetime | None = Field(None, alias="todoDate")

    def as_task(self, vrack: str) -> Task:
        """The functions are named as in addBlockToBridgeDomain and removeBlockFromBridgeDomain."""
        destination = {"serviceName": vrack} if self.function.startswith("add") else None
        fields = {"taskId": self.id, "status": self.status, "startDate": self.todo_date}
        return Task.model_validate({**fields, "destination": destination})


@dataclass(frozen=True)
class VrackApi:
    client: OvhClient
    name: str
    block: str

    @property
    def _blocks(self) -> str:
        return f"/vrack/{segment(self.name)}/{'ipv6' if ':' in self.block else 'ip'}"

    def add(self) -> Task:
        reply = self.client.send("POST", self._blocks, {"block": self.block})
        return checked_write(reply).parse(_VrackTask).as_task(self.name)

    def release(self) -> Task:
        reply = self.client.send("DELETE", f"{self._blocks}/{segment(self.block)}")
        return checked_write(reply).parse(_VrackTask).as_task(self.name)

    def task(self, task_id: int) -> Task:
        """A vRack forgets a task as soon as it has ended."""
        task = self._read(task_id) or _VrackTask.model_validate({"id": task_id, "status": "done"})
        return task.as_task(self.name)

    def exists(self) -> bool:
        return self._task_ids() is not None

    def running_tasks(self) -> list[Task]:
        """The vRack's unfinished tasks that concern this block, which they may name without its mask."""
        names = (self.block, canonical_network(self.block.partition("/")[0]))
        tasks = filter(None, map(self._read, sorted(self._task_ids() or [])))
        ours = (task.as_task(self.name) for task in tasks if canonical_network(task.target or "") in names)
        return [task for task in ours if task.is_running]

    def _task_ids(self) -> list[int] | None:
        reply = self.client.send("GET", f"/vrack/{segment(self.name)}/task")
        return None if reply.is_missing else checked(reply).parse(RootModel[list[int]]).root

    def _read(self, task_id: int) -> _VrackTask | None:
        reply = self.client.send("GET", f"/vrack/{segment(self.name)}/task/{task_id}")
        return None if reply.is_missing else checked(reply).parse(_VrackTask)
