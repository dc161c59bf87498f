"""DICOM files and series, in real units and at their place in the patient."""

from .read import series_among, series_in

__all__ = ["series_among", "series_in"]
