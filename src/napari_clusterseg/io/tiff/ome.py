"""What OME-XML says of each image."""

from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from .. import legend
from ..calibration import Lengths


class OmeImage(NamedTuple):
    name: str
    files: tuple[Path, ...]
    lengths: Lengths
    channel_names: tuple[str, ...]
    legend: str | None


def companion_of(xml: str) -> str | None:
    """The name of the file that holds the metadata, where this one does not."""
    found = ElementTree.fromstring(xml).find("{*}BinaryOnly")
    return None if found is None else found.get("MetadataFile")


def images_in(xml: str, path: Path) -> list[OmeImage]:
    """The images that have pixels. `path` is the TIFF that is opened with this `xml`."""
    root = ElementTree.fromstring(xml)
    own = root.findtext(f".//{{*}}MapAnnotation[@Namespace='{legend.KEY}']//{{*}}M")
    return [
        OmeImage(image.get("Name", ""), _files(pixels, root.get("UUID"), path), _lengths(pixels), _names(pixels), own)
        for image in root.iterfind("{*}Image")
        for pixels in image.iterfind("{*}Pixels[{*}TiffData]")
    ]


def _files(pixels: Element, own_id: str | None, path: Path) -> tuple[Path, ...]:
    """A file knows itself by its UUID, so it may have been renamed."""
    places = (data.find("{*}UUID") for data in pixels.iterfind("{*}TiffData"))
    names = (path.name if uuid is None or uuid.text == own_id else uuid.get("FileName", path.name) for uuid in places)
    return tuple(path.parent / name for name in dict.fromkeys(names))


def _lengths(pixels: Element) -> Lengths:
    sizes = {axis: f"PhysicalSize{axis.upper()}" for axis in "zyx"}
    return {axis: (float(pixels.get(size) or 0), pixels.get(f"{size}Unit", "um")) for axis, size in sizes.items()}


def _names(pixels: Element) -> tuple[str, ...]:
    return tuple(channel.get("Name", "") for channel in pixels.iterfind("{*}Channel"))
