"""A picture's size from its file's header, which takes a small part of the time that decoding does."""

from PIL import ExifTags, Image

from edge.core.errors import InputError
from edge.sources.files import QUARTER_TURNS

Image.MAX_IMAGE_PIXELS = None  # A line-scan strip can be over the limit, and nothing is decoded here.


def picture_size(path: str) -> tuple[int, int]:
    """Height and width, once it is turned upright."""
    try:
        with Image.open(path) as image:
            # getexif() would decode a PNG to look for a late tag.
            (exif := Image.Exif()).load(image.info.get("exif", b""))
            return image.size if exif.get(ExifTags.Base.Orientation) in QUARTER_TURNS else image.size[::-1]
    except (OSError, SyntaxError, ValueError) as error:
        raise InputError(f"{path}: not a picture, or a damaged one") from error
