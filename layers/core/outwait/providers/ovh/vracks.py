"""A vRack releases its IPs through an API of its own, with tasks of its own."""

from dataclasses import dataclass

from pydantic import AwareDatetime, BaseModel, Field, RootModel

from outwait.http import segment
from outwait.providers.ovh.client import OvhClient, checked
from outwait.providers.ovh.ips import Task


class _VrackTask(BaseModel):
    id: int
    status: str
    target: str | None = Field(None, alias="targetDomain")
    todo_date: AwareDatetime | None = Field(None, alias="todoDate")

    def as_task(self) -> Task:
        return Task.model_validate({"taskId": self.id, "status": self.status, "startDate": self.todo_date})


@dataclass(frozen=True)
class VrackApi:
    client: OvhClient
    name: str
    block: str

    def release(self) -> Task:
        family = "ipv6" if ":" in self.block else "ip"
        reply = self.client.send("DELETE", f"/vrack/{segment(self.name)}/{family}/{segment(self.block)}")
        return checked(reply).parse(_VrackTask).as_task()

    def task(self, task_id: int) -> Task:
        """A vRack forgets a task as soon as it has ended."""
        return (self._read(task_id) or _VrackTask.model_validate({"id": task_id, "status": "done"})).as_task()

    def running_tasks(self) -> list[Task]:
        """The vRack's unfinished tasks that concern this block."""
        reply = self.client.send("GET", f"/vrack/{segment(self.name)}/task")
        ids = [] if reply.is_missing else checked(reply).parse(RootModel[list[int]]).root
        names = (self.block, self.block.partition("/")[0])
        tasks = (task.as_task() for task in map(self._read, sorted(ids)) if task and task.target in names)
        return [task for task in tasks if task.is_running]

    def _read(self, task_id: int) -> _VrackTask | None:
        reply = self.client.send("GET", f"/vrack/{segment(self.name)}/task/{task_id}")
        return None if reply.is_missing else checked(reply).parse(_VrackTask)
