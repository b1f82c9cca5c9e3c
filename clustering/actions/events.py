from clustering.actions.revisions import revising_dataset
from clustering.errors import InputError
from clustering.models import Event, Membership, User
from clustering.models.events import Verdict
from clustering.services.stored_events import judged_by, rank_for_review

SAID = {"confirmed": "Confirmed", "dismissed": "Dismissed", "": "Reopened"}


def judge_event(user: User, event: Event, verdict: str) -> str:
    """It holds in every run of the dataset that has this event, now or later. Gives what was done."""
    track = event.track
    with revising_dataset(user, track.dataset) as entry:
        if verdict not in Verdict.values:
            raise InputError("An event is confirmed or dismissed.")
        earlier = track.dataset.judgements.filter(event.same(), object_key=track.object_key)
        earlier.delete()
        # A verdict outlasts its upload, so it has a position only where no time can stand for that.
        lat, lon = (0, 0) if event.start else (event.lat, event.lon)
        own = {"kind": event.kind, "start": event.start, "end": event.end, "lat": lat, "lon": lon}
        judgement = track.dataset.judgements.create(object_key=track.object_key, verdict=verdict, **own)
        (same := judged_by(judgement, Event.objects.all())).update(verdict=verdict)
        rank_for_review(Membership.objects.filter(track__in=same.values("track")))
        event.verdict = verdict
        entry.summary = f"{SAID[verdict]} an event of {track.object_id}: {str(event).lower()}"
        return entry.summary
