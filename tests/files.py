"""Write the files that tests read."""

import struct
from pathlib import Path

import numpy as np
import pydicom
import tifffile


def save(name, data, **options):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    tifffile.imwrite(name, data, **options)


def dicom_file(path, pixels, photometric="MONOCHROME2", **tags):
    dataset = pydicom.Dataset()
    dataset.update({"SOPClassUID": pydicom.uid.CTImageStorage, "SeriesInstanceUID": "1.2"})
    dataset.set_pixel_data(pixels, photometric, 8 * pixels.itemsize)
    dataset.update(tags)
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)
    return path


def lif_file(path, images):
    """`images` maps names to an array of bytes and its axes. Neighbouring pixels are half a micrometre apart."""
    elements, blocks = "", b""
    for number, (name, (array, axes)) in enumerate(images.items()):
        dimensions = "".join(
            f'<DimensionDescription DimID="{"-XYZTλ----M".index(axis)}" NumberOfElements="{length}" Origin="0" '
            f'Length="{(length - 1) * 5e-7}" Unit="m" BytesInc="{stride}" BitInc="0"/>'
            for axis, length, stride in zip(axes, array.shape, np.ascontiguousarray(array).strides, strict=True)
        )
        channel = (
            '<ChannelDescription DataType="0" ChannelTag="0" Resolution="8" NameOfMeasuredQuantity="" Min="0" '
            'Max="255" Unit="" LUTName="Gray" IsLUTInverted="0" BytesInc="0" BitInc="0"/>'
        )
        description = f"<Channels>{channel}</Channels><Dimensions>{dimensions}</Dimensions>"
        elements += (
            f'<Element Name="{name}"><Data><Image><ImageDescription>{description}</ImageDescription></Image></Data>'
            f'<Memory Size="{array.size}" MemoryBlockID="MemBlock_{number}"/></Element>'
        )
        label = f"MemBlock_{number}".encode("utf-16-le")
        blocks += struct.pack("<IIBQBI", 0x70, 14 + len(label), 0x2A, array.size, 0x2A, len(label) // 2)
        blocks += label + array.tobytes()
    root = f'<Element Name="project"><Children>{elements}</Children></Element>'
    xml = f'<LMSDataContainerHeader Version="2">{root}</LMSDataContainerHeader>'.encode("utf-16-le")
    path.write_bytes(struct.pack("<IIBI", 0x70, 5 + len(xml), 0x2A, len(xml) // 2) + xml + blocks)
    return path
