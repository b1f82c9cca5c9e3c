"""All that the panel tells of some memberships, from one query, because a search by area is too slow to repeat."""

from typing import NamedTuple

from django.db import connection
from django.db.models import F, Func, IntegerField, Q, QuerySet, Value
from django.db.models.functions import Trunc

from clustering.models import Membership

SAMPLE = 2000

_HOURS = "(date_part('epoch', %(expressions)s) / 3600)::int"
_QUERY = """
WITH found AS MATERIALIZED ({found})
SELECT size, listed,
    ARRAY(SELECT id FROM found WHERE is_listed ORDER BY sort_key {direction}, track
          LIMIT {rows} OFFSET least(%s, greatest(listed - 1, 0) / {rows}) * {rows}),
    ARRAY(SELECT track FROM found ORDER BY sample_key LIMIT {sample}),
    ARRAY(SELECT ARRAY[hour, count(*)] FROM found WHERE hour IS NOT NULL GROUP BY hour)
FROM (SELECT count(*) AS size, count(*) FILTER (WHERE is_listed) AS listed FROM found) counts
"""


class SelectionSummary(NamedTuple):
    size: int
    # How many the search leaves, and the keys of one page of those.
    listed: int
    page: list[int]
    # The keys of a stable random sample of the tracks.
    sample: list[int]
    # Pairs of a local hour since 1970 and how many tracks began in it.
    starts: list[list[int]]


def summarise_selection(
    members: QuerySet[Membership], search: Q, order: str, page: int, rows: int
) -> SelectionSummary:
    """Pages count from 1, and one past the end gives the last."""
    found = members.values(
        "id",
        "track",
        "sample_key",
        hour=Func(Trunc("track__started_at", "hour"), template=_HOURS, output_field=IntegerField()),
        sort_key=F(order.lstrip("-")),
        is_listed=search or Value(True),
    )
    statement, parameters = found.query.sql_with_params()
    direction = "DESC" if order.startswith("-") else "ASC"
    with connection.cursor() as cursor:
        query = _QUERY.format(found=statement, direction=direction, rows=rows, sample=SAMPLE)
        cursor.execute(query, [*parameters, page - 1])
        return SelectionSummary(*cursor.fetchone())
