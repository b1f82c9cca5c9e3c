"""XML. GPX and TCX are read here, and KML is passed on."""

from collections.abc import Iterator
from typing import Any

from lxml import etree

from clustering.errors import InputError
from clustering.formats.readers.kml import kml_table
from clustering.formats.readers.map_features import distinct_names
from clustering.formats.table import FAULT, LINE, PART, Source, Table, fixed_table
from clustering.tracks.reasons import Reason

_FIX = (PART, "time", "lat", "lon", "altitude", "speed")


def root_of(source: Source) -> Any:
    source.check_document_size()
    parser = etree.XMLParser(resolve_entities=False, no_network=True, load_dtd=False, remove_comments=True)
    try:
        # Some exporters put blanks before the declaration, which XML forbids.
        root = etree.fromstring(source.path.read_bytes().lstrip(), parser)
    except etree.XMLSyntaxError as error:
        raise InputError(
            f"{source.name} is damaged or cut short, and is not valid XML: {error.msg}."
        ) from None
    declarations = root.getroottree().docinfo.internalDTD
    if declarations is not None and declarations.entities():
        raise InputError(f"{source.name} declares XML entities, which track files may not.")
    return root


def read(source: Source) -> Iterator[Table]:
    kind = etree.QName(root := root_of(source)).localname
    readers = {"gpx": _gpx, "TrainingCenterDatabase": _tcx, "kml": kml_table, "Document": kml_table}
    if kind not in readers:
        raise InputError(f"{source.name} is XML of the kind <{kind}>, not GPX, KML or TCX.")
    yield readers[kind](root)


def _texts(element: Any) -> dict[str, str]:
    """The text of each element inside one, by its name without the namespace."""
    return {inner.tag.rpartition("}")[2]: inner.text for inner in element.iter(etree.Element)}


def _gpx(root: Any) -> Table:
    # Routes are plans and waypoints are markers; they count only in a file with nothing better.
    groups = {"trkpt": root.findall("{*}trk"), "rtept": root.findall("{*}rte"), "wpt": [root]}
    best = next((tag for tag in groups if root.find(f".//{{*}}{tag}") is not None), None)

    def rows() -> Iterator[dict[str, Any]]:
        for tag, tracks in groups.items():
            names = [track.findtext("{*}name") for track in tracks]
            for track, name, part in zip(tracks, names, distinct_names(names), strict=True):
                about = {PART: part, "name": name, "type": track.findtext("{*}type")}
                for point in track.iter(f"{{*}}{tag}"):
                    texts = _texts(point)
                    yield about | {
                        LINE: point.sourceline,
                        FAULT: 0 if tag == best else Reason.NOT_A_POSITION.value,
                        "time": texts.get("time"),
                        "lat": point.get("lat"),
                        "lon": point.get("lon"),
                        "altitude": texts.get("ele"),
                        "speed": texts.get("speed"),
                        "heading": texts.get("course"),
                    }

    return fixed_table("GPX", [*_FIX, "heading", "name", "type"], rows)


def _tcx(root: Any) -> Table:
    activities = list(root.iter("{*}Activity", "{*}Course"))
    names = distinct_names(one.findtext("{*}Name") or one.findtext("{*}Id") for one in activities)

    def rows() -> Iterator[dict[str, Any]]:
        for activity, name in zip(activities, names, strict=True):
            for point in activity.iter("{*}Trackpoint"):
                texts = _texts(point)
                tags = ("Time", "LatitudeDegrees", "LongitudeDegrees", "AltitudeMeters", "Speed")
                fix = dict(zip(_FIX, [name, *map(texts.get, tags)], strict=True))
                yield fix | {LINE: point.sourceline, "sport": activity.get("Sport")}

    return fixed_table("TCX", [*_FIX, "sport"], rows)
