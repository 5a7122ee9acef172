"""ELAN's .eaf files."""

from collections.abc import Iterator
from urllib.parse import unquote
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from ._errors import quoted
from ._interval import AnnotationFile, Interval
from ._source import Source
from ._times import TimeReader

LABEL_FROM_TIER = {"label": "tier"}
_DEEPEST_TIER = 50  # ends a circle of references


def read_elan(file: AnnotationFile) -> Iterator[Interval]:
    source, times = file.source, TimeReader(file)
    document = _parse(source)
    video, origin = _first_medium(document) or (file.video, "0")
    shift = times.seconds(origin, "TIME_ORIGIN", "milliseconds")
    slots = {
        slot.get("TIME_SLOT_ID"): slot.get("TIME_VALUE") for slot in document.iter("TIME_SLOT")
    }
    annotations = [
        (tier.get("TIER_ID", ""), tier.get("PARTICIPANT", ""), annotation)
        for tier in document.findall("TIER")
        for annotation in tier.findall("ANNOTATION/*")
    ]
    by_id = {annotation.get("ANNOTATION_ID"): annotation for *_, annotation in annotations}

    yield Interval(None, video)
    for tier, subject, annotation in annotations:
        row = f"tier {quoted(tier)}, annotation {quoted(annotation.get('ANNOTATION_ID'))}"
        timed = _timed_ancestor(annotation, by_id)
        edges = [slots.get(timed.get(f"TIME_SLOT_REF{edge}", "")) for edge in (1, 2)]
        if None in edges:
            raise source.error("it is not aligned in time. Give it both times in ELAN.", row)
        start, end = (shift + times.seconds(str(edge), row, "milliseconds") for edge in edges)
        value = annotation.findtext("ANNOTATION_VALUE", "").strip()
        label = value if value and file.options.columns != LABEL_FROM_TIER else tier
        yield Interval(row, video, start, end, label, {"subject": subject, "tier": tier})


def _parse(source: Source) -> Element:
    source.check_nodes(source.data.count(b"<"))
    try:
        document: Element = ElementTree.fromstring(source.data.lstrip(), forbid_dtd=True)
    except DefusedXmlException:
        raise source.error("the XML has a DOCTYPE, which ELAN never writes.") from None
    except (ParseError, LookupError, ValueError) as error:  # the last two: an unknown encoding
        raise source.error(f"this is not valid XML ({error}).") from None
    if document.tag != "ANNOTATION_DOCUMENT":
        raise source.error(f"expected an ELAN document, but its root is {quoted(document.tag)}.")
    for header in document.findall("HEADER"):
        if (unit := header.get("TIME_UNITS", "milliseconds")).lower() != "milliseconds":
            raise source.error(f"expected times in milliseconds, but they are {quoted(unit)}.")
    return document


def _first_medium(document: Element) -> tuple[str, str] | None:
    """Return the path and time origin of the first linked video, or else sound file."""
    media = document.findall("HEADER/MEDIA_DESCRIPTOR")
    for medium in sorted(media, key=lambda medium: "audio" in medium.get("MIME_TYPE", "")):
        if url := medium.get("MEDIA_URL") or medium.get("RELATIVE_MEDIA_URL"):
            return unquote(url).removeprefix("file://"), medium.get("TIME_ORIGIN", "0")
    return None


def _timed_ancestor(annotation: Element, by_id: dict[str | None, Element]) -> Element:
    for _ in range(_DEEPEST_TIER):
        if (parent := by_id.get(annotation.get("ANNOTATION_REF", ""))) is None:
            break
        annotation = parent
    return annotation
