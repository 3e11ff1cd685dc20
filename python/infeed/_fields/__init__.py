"""Fields, which turn columns into the parts of a batch."""

from infeed._fields.base import Field
from infeed._fields.columns import Apply, Array, DatasetIndex, Index, Label, Valid
from infeed._fields.images import Image, Mask

__all__ = ["Apply", "Array", "DatasetIndex", "Field", "Image", "Index", "Label", "Mask", "Valid"]
