"""What cleaning has learned is stored, so a further file leaves the earlier trips as they are."""

from clustering.actions.uploads import clean_again, remove_upload
from clustering.tracks.cleaning.options import CleaningOptions
from tests.movers import DAY, bus, feed, forager
from tests.routes import NOON
from tests.working import queue_upload, work


def add(cast, *recordings):
    return work(queue_upload(cast, feed(*recordings))).upload


def trips(cast):
    return set(cast.dataset.tracks.current().values_list("fingerprint", flat=True))


def test_a_terminal_that_a_later_file_shows_cuts_earlier_trips_only_when_someone_asks(cast):
    add(cast, bus("late", 3))
    monday = trips(cast)
    add(cast, bus("late", 3, start=NOON + DAY), bus("early", 3, layover=700, start=NOON + DAY))
    assert (len(monday), len(trips(cast)), monday <= trips(cast)) == (3, 3 + 12, True)

    add(cast, bus("late", 1, start=NOON + 2 * DAY))
    assert len(trips(cast)) == 3 + 12 + 2
    work(clean_again(cast.owner, cast.dataset, CleaningOptions()))
    assert len(trips(cast)) == 6 + 12 + 2


def test_later_files_follow_the_rule_that_the_first_one_settled(cast):
    first = add(cast, forager("a", 4), forager("b", 4))
    settled = trips(cast)
    # On its own, one outing is too little to tell by.
    later = add(cast, forager("a", 1, start=NOON + 30 * DAY))
    assert (later.import_report.trips, len(trips(cast)), settled <= trips(cast)) == ("colony", 9, True)

    newest = trips(cast) - settled
    work(remove_upload(cast.owner, first))
    assert trips(cast) == newest


def test_the_preview_counts_and_draws_each_kind_of_trip(cast, client):
    upload = add(cast, forager("a", 4))
    client.force_login(cast.owner)
    assert "Trips run away from home and back." in client.get(f"/uploads/{upload.pk}/preview").text
    cards = client.get(f"/uploads/{upload.pk}/preview/trips").text.split('id="trips-')[1:]
    drawn = {card.partition('"')[0]: card.count("<polyline") for card in cards}
    assert (drawn["stops"], drawn["colony"], "12 trips" in cards[0]) == (12, 4, True)
