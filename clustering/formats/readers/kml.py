"""The placemarks of a KML document."""

from typing import Any

from clustering.formats.readers.map_features import OTHER, PATH, POINT, Feature, distinct_names, feature_table
from clustering.formats.table import Table


def kml_table(root: Any) -> Table:
    placemarks = list(root.iter("{*}Placemark"))
    folders = list(dict.fromkeys(placemark.getparent() for placemark in placemarks))
    names = dict(zip(folders, distinct_names(folder.findtext("{*}name") for folder in folders), strict=True))
    return feature_table("KML", [_placemark(one, names[one.getparent()]) for one in placemarks])


def _placemark(placemark: Any, folder: str) -> Feature:
    properties = {"name": placemark.findtext("{*}name")}
    for data in placemark.iter("{*}Data", "{*}SimpleData"):
        if name := data.get("name"):
            properties[name] = data.findtext("{*}value", data.text)
    line = placemark.sourceline
    if coords := placemark.findall(".//{*}Track/{*}coord"):
        times = [when.text for when in placemark.iterfind(".//{*}Track/{*}when")]
        return Feature(
            line, PATH, properties, [(c.text or "").replace(",", " ").split() for c in coords], times
        )
    when = placemark.findtext("{*}TimeStamp/{*}when") or placemark.findtext("{*}TimeSpan/{*}begin")
    for kind, tag in ((PATH, "LineString"), (POINT, "Point")):
        texts = " ".join(found.text or "" for found in placemark.iterfind(f".//{{*}}{tag}/{{*}}coordinates"))
        if vertices := [vertex.split(",") for vertex in texts.replace(", ", ",").split()]:
            return Feature(line, kind, properties | ({"time": when} if when else {}), vertices, group=folder)
    return Feature(line, OTHER, properties, [])
