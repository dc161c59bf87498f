"""TIFF in its many dialects: plain, OME, ImageJ, microscopes' and slide scanners'."""

from .read import outline_of, series_in

__all__ = ["outline_of", "series_in"]
