from typing import Any

from django.db import migrations, models

from clustering.tracks.spellings import bare_number, plain_id

# Every key that could have a plainer spelling: one that is not ASCII, or that has marks between digits.
RESPELLABLE = r"[^ -~]|^[0-9]+[,.' ][0-9,.' ]+$"


def note_plain_keys(apps: Any, editor: Any) -> None:
    odd = apps.get_model("clustering", "RawPositions").objects.filter(object_key__regex=RESPELLABLE)
    keys = odd.values_list("object_key", flat=True).distinct()
    if plain := {key: bare for key in keys if (bare := bare_number(plain_id(key))) != key}:
        editor.execute(
            "UPDATE clustering_rawpositions SET plain_key = plain"
            " FROM unnest(%s::text[], %s::text[]) AS spellings(key, plain) WHERE object_key = key",
            [list(plain), list(plain.values())],
        )
        editor.execute("SET CONSTRAINTS ALL IMMEDIATE")


class Migration(migrations.Migration):
    dependencies = [
        ("clustering", "0011_a_revision_a_field"),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name="track",
            name="retired_tracks",
        ),
        migrations.AddField(
            model_name="rawpositions",
            name="plain_key",
            field=models.TextField(db_default=""),
        ),
        migrations.RunPython(note_plain_keys, migrations.RunPython.noop),
        migrations.AddIndex(
            model_name="rawpositions",
            index=models.Index(
                condition=models.Q(("object_key__startswith", "#")),
                fields=["dataset", "until"],
                include=("id", "since"),
                name="positions_with_no_id",
            ),
        ),
        migrations.AddIndex(
            model_name="rawpositions",
            index=models.Index(
                condition=models.Q(("plain_key__gt", "")),
                fields=["dataset", "plain_key", "id"],
                name="positions_oddly_spelled",
            ),
        ),
        migrations.AddIndex(
            model_name="track",
            index=models.Index(
                condition=models.Q(("retired_at__isnull", False)),
                fields=["dataset", "fingerprint"],
                name="retired_tracks",
            ),
        ),
        migrations.AddIndex(
            model_name="track",
            index=models.Index(
                models.F("dataset"),
                models.Func(
                    "object_id", template="md5(regexp_replace(%(expressions)s, ' [(][0-9]{1,9}[)]$', ''))"
                ),
                models.Func(
                    "object_id",
                    template="coalesce(substring(%(expressions)s, ' [(]([0-9]{1,9})[)]$')::int, 1)",
                ),
                condition=models.Q(
                    ("retired_at", None), models.Q(("object_id", models.F("object_key")), _negated=True)
                ),
                name="tracks_by_given_name",
            ),
        ),
    ]
