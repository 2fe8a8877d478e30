"""Read an image upright, with the file's own pixel values."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps

from ..characters.images import MAX_IMAGE_SIDE
from ..errors import StimulusError

SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp")

_FORMATS = ["PNG", "JPEG", "BMP", "TIFF", "WEBP"]
_ROTATED = (5, 6, 7, 8)  # EXIF orientations
_RESAVE = "Save it again as an RGB or grey PNG."


def too_large(path: Path) -> StimulusError:
    return StimulusError(
        f"{path} is more than {MAX_IMAGE_SIDE} pixels wide or high. Scale it down."
    )


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    try:
        # The warnings are of sizes that are refused below, and of tags that are not used.
        with warnings.catch_warnings(action="ignore"), Image.open(path, "r", _FORMATS) as image:
            if max(image.size) > MAX_IMAGE_SIDE:
                raise too_large(path)
            if image.mode in ("F", "I", "CMYK", "LAB", "I;16S"):
                raise StimulusError(
                    f"{path} has the unsupported colour mode {image.mode}. {_RESAVE}"
                )
            if getattr(image, "is_animated", False) and image.format != "MPO":  # a camera's JPEG
                raise StimulusError(f"{path} holds several pictures. Save one, or a video.")
            yield image
    except StimulusError:
        raise
    except Image.DecompressionBombError:
        raise too_large(path) from None
    except PermissionError:
        raise StimulusError(f"{path} cannot be read. Check its permissions.") from None
    except Exception:  # Pillow's decoders raise errors of many kinds
        raise StimulusError(f"{path} is damaged, or is not an image. {_RESAVE}") from None


def image_size(path: Path) -> tuple[int, int]:
    with _opened(path) as image:
        turned = image.getexif().get(ExifTags.Base.Orientation) in _ROTATED
        # Pillow turns a TIFF by itself.
        return (image.height, image.width) if turned and image.format != "TIFF" else image.size


def read_image(path: Path) -> Image.Image:
    """Read an image as RGBA. Of 16 bits, the upper 8 are kept."""
    with _opened(path) as image:
        image.load()
        upright = ImageOps.exif_transpose(image)
        if not upright.mode.startswith("I"):
            return upright.convert("RGBA")
        deep = np.asarray(upright)  # 16-bit grey, which Pillow would clip
        alpha = 255 * (deep != upright.info.get("transparency", -1))
        return Image.fromarray(np.dstack([deep >> 8] * 3 + [alpha]).astype(np.uint8))
