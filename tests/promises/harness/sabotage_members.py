"""Each rule of what is owed, and of tiers, broken from outside."""

from dataclasses import replace
from datetime import timedelta

from outwait.clusters import (
    apply,
    debts,
    editing,
    hibernate,
    needs,
    remove,
    survey,
    wake,
)
from outwait.lifecycle.operation import Act, Fail
from outwait.members import Power
from tests.promises.harness.sabotage import after


def forget_debts_with_their_cluster(patch):
    def forget(decision, operation, observed, situation):
        keys = observed.cluster.power.stopped_keys()
        owed = debts.read_debts(operation.context.services.store, keys, situation.now)
        return replace(decision, documents=[change for key in keys for change in owed.clear(key)])

    after(patch, remove.RemoveCluster, "decide", forget)


def key_a_debt_by_its_selector(patch):
    after(patch, survey, "member_key", lambda key, selector, _: f"{key}/{selector.describe()}")


def write_debts_after_the_stop(patch):
    held_back = []

    def hold_back(decision, *_):
        if not isinstance(decision, Act):
            return decision
        held_back[:] = decision.prerequisites
        return replace(decision, prerequisites=())

    def write(outcomes, operation, *_):
        operation.context.services.store.change_many(held_back, operation.context.now())
        return outcomes

    after(patch, hibernate.HibernateCluster, "next_step", hold_back)
    after(patch, hibernate.HibernateCluster, "act", write)


def keep_debts_for_ever(patch):
    patch(debts, "KEPT_FOR", timedelta(days=4000))


def wake_every_member(patch):
    patch(wake.WakeCluster, "starts_all", lambda *_: True)


def keep_the_debt_of_a_refused_stop(patch):
    patch(needs, "_was_refused_its_first_stop", lambda _: False)


def cancel_any_debt_at_a_refusal(patch):
    patch(needs, "_was_refused_its_first_stop", lambda need: bool(need.own and need.own.state == "refused"))


def save_the_present_sizes(patch):
    def overwritten(written, _, batch, __):
        present = {need.key: dict(need.member.settings) for need in batch.needs}
        return [(key, debt.model_copy(update={"settings": present[key]})) for key, debt in written]

    after(patch, hibernate.HibernateCluster, "_debts_for", overwritten)


def restore_the_saved_sizes_whatever_is_set(patch):
    patch(needs, "_restoring", lambda group, need, debt: group.wake_writes(need.member, debt.settings))


def leave_a_group_at_zero_in_silence(patch):
    patch(wake, "_left_off", lambda _: [])


def keep_a_debt_until_its_member_is_ready(patch):
    def only_ready(found, selection, *_):
        ready = [key for key in found.cleared if selection.members[key].power is Power.RUNNING]
        return replace(found, cleared=ready)

    after(patch, wake, "to_wake", only_ready)


def overlook_another_clusters_stop(patch):
    patch(needs, "_stop_by_another", lambda *_: None)


def apply_in_silence(patch):
    patch(apply, "_not_in_doubt", lambda _: set())


def remove_in_silence(patch):
    after(patch, remove.RemoveCluster, "observe", lambda observed, *_: replace(observed, asleep=[]))


def wake_in_silence(patch):
    patch(survey.Survey, "left_behind", lambda *_: [])


def count_an_empty_scheduled_wake_as_waking(patch):
    def counted(decision, _, assessment, *__):
        assessment.power.has_acted = True
        return decision

    after(patch, wake.WakeCluster, "next_step", counted)


def leave_bare_ids_behind_at_an_edit(patch):
    patch(editing, "convert_format_1", lambda *_: None)


def move_on_once_a_tier_is_sent(patch):
    def only_unsent(found, *_):
        return replace(found, pending=[need for need in found.pending if need.own is None])

    after(patch, wake, "to_wake", only_unsent)


def give_up_on_a_tier_at_its_first_failure(patch):
    def impatient(step, tier, *_):
        errors = [each.selection.error for each in tier if each.selection.error]
        return Fail(errors[0]) if errors else step

    after(patch, wake, "plan_tier", impatient)


def read_every_tier_before_waking(patch):
    def insist(observation, operation, power, _):
        for selection in operation.surveyor.survey(power).selections:
            if selection.error:
                raise selection.error
        return observation

    after(patch, wake.WakeCluster, "read_tiers", insist)


def read_finished_tiers_again(patch):
    patch(hibernate, "_tiers_to_read", lambda entries, _: {entry.number for entry in entries})


def look_at_each_tier_only_in_its_turn(patch):
    patch(hibernate.HibernateCluster, "_check_before_stopping", lambda *_: None)


def count_only_members_that_are_not_skipped(patch):
    def emptied(selection, *_):
        return replace(selection, is_empty=not selection.members)

    after(patch, survey.Surveyor, "_select", emptied)


def trust_a_partial_list(patch):
    patch(hibernate, "_doubt_about_ownership", lambda *_: None)


def end_a_wake_at_an_empty_tier(patch):
    def stop_there(decision, operation, assessment, *_):
        return operation._not_found(assessment.progress) if assessment.progress.unmatched else decision

    after(patch, wake.WakeCluster, "next_step", stop_there)


def fail_for_deleted_members(patch):
    patch(wake, "_vanished_while_asleep", lambda *_: False)


def excuse_every_empty_tier(patch):
    patch(wake, "_vanished_while_asleep", lambda *_: True)
