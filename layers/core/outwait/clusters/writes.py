"""A batch of writes as the lifecycle stores it, and what a later read shows of each. Nothing here sends."""

from datetime import datetime, timedelta

from outwait.clusters.planner import Batch, sentence
from outwait.errors import NotFound
from outwait.lifecycle.operation import Act, Ended, Failed, Irrelevant, Json, Landed, Running, Unseen, Verdict
from outwait.lifecycle.record import Attempt
from outwait.members import Member, MemberGroup, TaskState, Write

# Reading a task costs a call for each member, so those that were only just sent are skipped.
_YOUNG_TASK = timedelta(seconds=3)
# No run lasts this long, so nothing is waiting for such an attempt any more.
_ABANDONED = timedelta(hours=24)


def as_step(batch: Batch) -> Act:
    details: Json = {"token": batch.token}
    if batch.group.visibility_seconds != MemberGroup.visibility_seconds:
        details["visibility_seconds"] = batch.group.visibility_seconds
    # A record may hold 5,000 attempts, so empty values are left out.
    subject_details = {}
    for need in batch.needs:
        repeated = need.attempt.details if batch.is_repeat and need.attempt else None
        its = repeated or {
            "values": dict(need.writes[0].values),
            "landed": need.landed,
            "ignored": need.is_ignored,
        }
        subject_details[need.key] = {name: value for name, value in its.items() if value}
    action, description = batch.needs[0].writes[0].name, sentence(batch.selection, batch.needs)
    # A run that keeps retrying meets its deadline on this step, so the step has to say why.
    if retried := next((need for need in batch.needs if need.own and need.own.temporary_fault), None):
        description += f" The last try for {retried.member.name} failed: {retried.reason}"
    return Act(action, description, details, list(subject_details), batch.is_repeat, subject_details)


def visibility_of(details: Json) -> int:
    return int(details.get("visibility_seconds", MemberGroup.visibility_seconds))


def judge_write(attempt: Attempt, group: MemberGroup, member: Member, task: TaskState | None) -> Verdict:
    shown = group.shows(member, _write_of(attempt))
    needs_task = group.waits_for_tasks and attempt.is_open and _task_of(attempt, group, member) is not None
    if shown == "landed" and not (needs_task and task != "done"):
        return Landed(proven=task == "done")
    if isinstance(task, Exception):
        return Failed(task)
    if shown != "nothing" or task == "running":
        return Running(f"it to {attempt.action}")
    return Ended() if task == "done" else Unseen()


def judge_unlisted(attempt: Attempt, now: datetime) -> Verdict:
    """The member may be in a tier that was not read, so its attempt stays open for whoever reads that."""
    is_abandoned = attempt.is_open and now > attempt.visible_by + _ABANDONED
    return Failed(NotFound("No list has shown it since.")) if is_abandoned else Irrelevant()


def task_in_doubt(attempt: Attempt | None, group: MemberGroup, member: Member, now: datetime) -> str | None:
    """The task to read, if the member's own state does not say what became of the attempt."""
    if attempt is None or not attempt.is_open or (task := _task_of(attempt, group, member)) is None:
        return None
    shown = group.shows(member, _write_of(attempt))
    if shown == "landed":
        # A read from before the previous write would look the same.
        return task if attempt.previous or group.waits_for_tasks else None
    return task if shown == "nothing" and now >= attempt.sent_at + _YOUNG_TASK else None


def _task_of(attempt: Attempt, group: MemberGroup, member: Member) -> str | None:
    return attempt.task or group.find_task(member, attempt.sent_at)


def _write_of(attempt: Attempt) -> Write:
    return Write(attempt.action, attempt.details.get("values", {}))
