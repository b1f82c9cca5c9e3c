from uuid import uuid4

from django.core.management import call_command
from lxml import html

from clustering.actions.clusters import describe_cluster
from clustering.jobs.notices import notify_of_change
from clustering.models import Notice, User
from clustering.services.notifications import mail_notices
from tests.routes import as_csv, traffic, weekend_and_monday
from tests.views.visitors import signed_in, with_token
from tests.working import add_tracks, cluster_now

MARKUP = "<b>x</b><img src=x>"


def table_of(report, number):
    rows = html.fromstring(report).xpath(f"(//table)[{number}]//tr[not(parent::thead)]")
    return [[cell.text_content().strip() for cell in row] for row in rows]


def test_the_page_the_api_the_mail_and_the_command_lead_to_the_same_report(
    cast, settings, mailoutbox, tmp_path
):
    add_tracks(cast, tracks := weekend_and_monday())
    first = cluster_now(cast)
    report = with_token(cast.viewer).get(f"/api/v1/runs/{first.pk}/export?format=html").text
    assert [row[3] for row in table_of(report, 1)] == ["72", "13"]
    [[name, day, sentence, _]] = table_of(report, 2)
    assert (name, day, "off the route" in sentence, "CEST" in sentence) == ("stray", "1 Jun 2024", True, True)
    assert not html.fromstring(report).xpath("//*[@src] | //script | //*[@href and @href != 'data:,']")

    (file := tmp_path / "tracks.csv").write_bytes(as_csv(tracks))
    call_command("cluster", file, "-o", written := tmp_path / "report.html")
    assert [row[:7] for row in table_of(written.read_text(), 1)] == [row[:7] for row in table_of(report, 1)]

    describe_cluster(cast.owner, first.shown_clusters()[0].cluster, {"name": MARKUP, "notes": MARKUP})
    add_tracks(cast, traffic([0, 0, 12], prefix="late")[0])
    notify_of_change((second := cluster_now(cast)).jobs.get(), "News")
    settings.EMAIL_BACKEND = "django.core.mail.backends.locmem.EmailBackend"
    User.objects.filter(pk=cast.viewer.pk).update(email="ada@example.org")
    Notice.objects.filter(user=cast.viewer, run=second, text__contains="News").update(awaits_mail=True)
    mail_notices()
    [link] = [word for word in mailoutbox[0].body.split() if "/report" in word]
    page = html.fromstring(signed_in(cast.viewer).get(link).text)
    assert "Since Run 1: 1 new cluster." in page.text_content()
    pruned = signed_in(cast.viewer).get(link.replace(str(second.pk), str(uuid4()))).text
    assert "Run 2, by route, in place of a run that has been deleted" in pruned
    assert (page.text_content().count(MARKUP), page.xpath("//b | //img")) == (2, [])
