import pytest
from django.utils import timezone

from clustering.actions import scheduled_runs
from clustering.actions.clusters import describe_cluster
from clustering.actions.corrections import judge_tracks
from clustering.actions.pruning import pin_run, prune_runs
from clustering.actions.rename_delete import rename
from clustering.actions.runs import place_new_tracks, regroup_run, start_run
from clustering.actions.schedules import create_schedule, pause_schedule, resume_schedule
from clustering.engine.settings import Settings
from clustering.errors import InputError
from clustering.models import Job, Member, Notice, Run, Schedule, User
from clustering.models.schedules import ScheduleConfig
from clustering.services.notifications import mail_notices
from clustering.tasks import run_job
from clustering.views.review.chosen_run import chosen_run
from tests.routes import as_csv, traffic
from tests.views.visitors import signed_in
from tests.waiting import wait_for
from tests.working import add_tracks, cluster_now, queue_upload, work

THREE = Settings(k=3)


def scheduled(cast, author=None, **config):
    return create_schedule(author or cast.owner, cast.dataset, ScheduleConfig(**{"settings": THREE} | config))


def come_due(schedule):
    """The schedule's latest job, after its time has come."""
    Schedule.objects.filter(pk=schedule.pk).active().update(next_at=timezone.now())
    scheduled_runs.run_if_due(schedule.pk)
    schedule.refresh_from_db()
    return schedule.last_job


def add_late_tracks(cast, sizes, seed=1):
    add_tracks(cast, traffic(sizes, seed=seed, prefix=f"late{seed}")[0])


@pytest.mark.slow
def test_real_beat_starts_a_real_scheduled_run(live_site, cast):
    upload = queue_upload(cast, as_csv(traffic([12, 12, 12])[0]))
    wait_for(lambda: upload.refresh_from_db() or not upload.is_unfinished)
    schedule = scheduled(cast, when={"every": "cron", "cron": "* * * * *"})
    # As if it had been made a minute ago, so that the test need not wait for the next one.
    Schedule.objects.filter(pk=schedule.pk).update(next_at=timezone.now())
    job = wait_for(lambda: schedule.jobs.filter(state="done").first())
    assert [each.size for each in job.run.cluster_summaries()] == [12, 12, 12]


def test_unchanged_data_is_skipped_and_new_data_is_reclustered(clustered):
    schedule = scheduled(clustered)
    assert (come_due(schedule), schedule.skipped_because) == (None, scheduled_runs.UNCHANGED)
    add_late_tracks(clustered, [2, 2, 2])
    job = come_due(schedule)
    assert chosen_run(clustered.owner, clustered.dataset, None) == clustered.run
    assert work(job).message == "42 tracks in 3 clusters."
    assert come_due(schedule) is None


def test_a_placing_schedule_clusters_once_and_then_only_places(cast):
    schedule = scheduled(cast, work="place")
    assert (come_due(schedule), schedule.skipped_because) == (None, scheduled_runs.NO_TRACKS)
    add_tracks(cast)
    run = work(come_due(schedule)).run
    assert (come_due(schedule), schedule.skipped_because) == (None, scheduled_runs.NOTHING_NEW)
    add_late_tracks(cast, [2, 2, 2])
    job = work(come_due(schedule))
    assert (job.kind, job.run, run.memberships.count()) == ("place", run, 42)


def test_runs_of_a_series_never_overlap(cast):
    add_tracks(cast)
    schedule = scheduled(cast)
    first = come_due(schedule)
    assert (come_due(schedule), schedule.jobs.count()) == (first, 1)
    assert schedule.next_at <= timezone.now()
    with pytest.raises(InputError, match="under way"):
        scheduled_runs.run_now(cast.owner, schedule)
    by_hand = start_run(cast.owner, cast.dataset, Settings(k=2))
    run_job(str(by_hand.pk))
    assert Job.objects.get(pk=by_hand.pk).state == "queued"


def test_a_paused_schedule_does_not_fire_but_can_be_run_by_hand(cast):
    add_tracks(cast)
    schedule = pause_schedule(cast.owner, scheduled(cast))
    assert come_due(schedule) is None
    assert scheduled_runs.run_now(cast.owner, schedule).last_job.kind == "cluster"
    assert resume_schedule(cast.owner, schedule).next_at > timezone.now()


@pytest.mark.parametrize(
    "notice_it", [come_due, lambda schedule: scheduled_runs.run_due_schedules()], ids=["due", "sweep"]
)
@pytest.mark.parametrize("loss", ["removed", "demoted", "deactivated"])
def test_a_schedule_pauses_once_its_author_is_no_longer_an_editor(cast, loss, notice_it):
    member = Member.objects.filter(project=cast.project, user=cast.viewer)
    member.update(role="editor")
    schedule = scheduled(cast, author=cast.viewer)
    match loss:
        case "removed":
            member.delete()
        case "demoted":
            member.update(role="viewer")
        case "deactivated":
            User.objects.filter(pk=cast.viewer.pk).update(is_active=False)
    notice_it(schedule)
    schedule.refresh_from_db()
    assert (schedule.is_paused, schedule.last_at) == (True, None)
    assert schedule.paused_because.startswith(f"{cast.viewer.username} is no longer an editor")
    assert [notice.kind for notice in Notice.visible_to(cast.owner)] == ["paused"]
    assert resume_schedule(cast.owner, schedule).author == cast.owner


def test_a_failure_leaves_the_last_result_and_is_mailed_once_to_current_members(
    clustered, settings, mailoutbox
):
    settings.MAIL_IS_SET_UP, settings.EMAIL_BACKEND = True, "django.core.mail.backends.locmem.EmailBackend"
    for user in (clustered.owner, clustered.viewer, clustered.stranger):
        User.objects.filter(pk=user.pk).update(email=f"{user.username}@example.org")
    schedule = scheduled(clustered, settings=Settings(k=99))
    for _ in range(3):
        work(come_due(schedule), "failed")
    Member.objects.filter(user=clustered.viewer).delete()
    mail_notices()
    mail_notices()
    [mail] = mailoutbox
    assert (mail.to, mail.subject) == (
        [f"{clustered.owner}@example.org"],
        "Crossings: a scheduled run failed",
    )
    assert "99 clusters were asked for, but there are only 36 tracks." in mail.body
    assert f"by the schedule “{schedule}” failed" in mail.body
    assert f"/schedules#schedule-{schedule.pk}" in mail.body
    assert not Notice.visible_to(clustered.viewer).exists()
    assert chosen_run(clustered.owner, clustered.dataset, None) == clustered.run
    assert [run.name for run in clustered.run.series.runs.order_by("number")] == ["Run 1", "Run 4"]


def test_pruning_spares_the_newest_and_whatever_someone_touched(clustered):
    owner, schedule, runs = clustered.owner, scheduled(clustered, keep=2), [clustered.run]
    # Regrouping is the quickest way to more runs.
    for place in range(7):
        job = work(regroup_run(owner, runs[-1], 3))
        runs.append(job.run)
        if place == 0:
            judge_tracks(owner, job.run, job.run.memberships.filter(track__object_id="ship-0"), True, None)
        if place == 1:
            describe_cluster(owner, job.run.shown_clusters()[0].cluster, {"name": "It lasts without its run"})
    Job.objects.filter(run__in=runs[1:]).update(schedule=schedule, kind="cluster")
    pin_run(owner, runs[3], True)
    rename(owner, runs[4], "June")
    prune_runs(schedule)
    left = Run.objects.filter(series=clustered.run.series).order_by("number")
    assert [run.name for run in left] == ["Run 1", "Run 2", "Run 4", "June", "Run 7", "Run 8"]
    assert clustered.run.series.reports.count() == 8
    assert not clustered.project.history.filter(summary__startswith="Deleted").exists()

    page = signed_in(owner).get(f"/datasets/{clustered.dataset.pk}?run={runs[2].pk}&view=changes")
    assert ("That run has been deleted" in page.text, page.context["run"]) == (True, runs[-1])


def test_settings_that_only_an_older_run_had_are_run_again(clustered):
    cluster_now(clustered, k=2)
    assert come_due(scheduled(clustered)).kind == "cluster"


def test_placed_tracks_are_reclustered_even_after_more(clustered):
    add_late_tracks(clustered, [2, 2, 2])
    work(place_new_tracks(clustered.owner, clustered.run))
    work(regroup_run(clustered.owner, clustered.run, 4))
    assert come_due(scheduled(clustered)).kind == "cluster"


def test_a_new_schedule_does_not_take_its_k_from_the_run(clustered):
    page = signed_in(clustered.owner).get(f"/datasets/{clustered.dataset.pk}/schedules")
    assert (clustered.run.settings["k"], page.context["new_form"]["k"].value()) == (3, None)


def test_a_run_asked_for_after_an_import_is_not_the_one_that_was_under_way(cast):
    add_tracks(cast)
    earlier = start_run(cast.owner, cast.dataset, THREE)
    assert start_run(cast.owner, cast.dataset, THREE) == earlier
    add_late_tracks(cast, [2, 2, 2])
    assert start_run(cast.owner, cast.dataset, THREE) != earlier
