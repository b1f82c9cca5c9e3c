from clustering.models.accounts import ApiToken, User
from clustering.models.blocks import Block, SharedWork
from clustering.models.changes import ChangeReport
from clustering.models.charges import JobCharge, StorageCharge
from clustering.models.corrections import Correction, StoredSighting
from clustering.models.datasets import Dataset, RawPositions, Upload
from clustering.models.deletions import Deletion
from clustering.models.events import Event
from clustering.models.insights import Insight
from clustering.models.jobs import Job, Stage
from clustering.models.notices import Notice
from clustering.models.places import Area, Place
from clustering.models.projects import HistoryEntry, Invitation, Member, Project
from clustering.models.runs import Cluster, Cohort, Membership, Run, RunCluster, Series
from clustering.models.schedules import Schedule
from clustering.models.snapshots import StoredSnapshot
from clustering.models.tracks import Track

__all__ = [
    "ApiToken",
    "Area",
    "Block",
    "ChangeReport",
    "Cluster",
    "Cohort",
    "Correction",
    "Dataset",
    "Deletion",
    "Event",
    "HistoryEntry",
    "Insight",
    "Invitation",
    "Job",
    "JobCharge",
    "Member",
    "Membership",
    "Notice",
    "Place",
    "Project",
    "RawPositions",
    "Run",
    "RunCluster",
    "Schedule",
    "Series",
    "SharedWork",
    "Stage",
    "StorageCharge",
    "StoredSighting",
    "StoredSnapshot",
    "Track",
    "Upload",
    "User",
]
