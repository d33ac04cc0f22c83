"""How the parts of an Office or XPS package point at each other."""

import posixpath
import re

from gateway.reading.packages.package import Package

_SHARED = re.compile(r"/(?:slides|slideLayouts|slideMasters|notesMasters|theme)/[^/]*$")


def related(package: Package, name: str) -> dict[str, str]:
    """The parts that one refers to, by the id of the reference."""
    listing = package.find(f"_rels/{posixpath.basename(name)}.rels", name)
    return {
        each.get("Id", ""): part
        for each in package.peek(listing).iter("{*}Relationship")
        if each.get("TargetMode") != "External"
        and (part := package.find(each.get("Target", ""), name))
    }


def place_all(package: Package, name: str, place: str) -> None:
    """A slide's or sheet's notes, comments, charts and pictures are at its place."""
    package.places[name] = place
    waiting = [name]
    while waiting:
        for part in related(package, waiting.pop()).values():
            if part not in package.places and not _SHARED.search(part):
                package.places[part] = place
                waiting.append(part)
