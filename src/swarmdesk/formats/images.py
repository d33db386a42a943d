"""Images, at a size and in a format that every provider takes."""

import base64
import contextlib
import io
from collections.abc import Iterator
from functools import partial
from typing import BinaryIO

from PIL import Image, ImageOps

from swarmdesk.formats.files import FileError
from swarmdesk.formats.parts import Document, Line, Part

LONGEST_SIDE = 1568
MOST_PIXELS = 80_000_000
_LARGEST_PNG = 700_000
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF")


@contextlib.contextmanager
def read(file: BinaryIO) -> Iterator[Document]:
    """A part for each frame, as a picture and, with Tesseract, as text."""
    try:
        image = Image.open(file, formats=_FORMATS)
    except Image.DecompressionBombError:
        raise _too_large() from None
    with image:
        # Scanners save many pages in one TIFF. Of an animation, the first frame will do.
        count = getattr(image, "n_frames", 1) if image.format == "TIFF" else 1
        frames = [
            Part(partial(_frame, image, index), draw=partial(_upright, image, index))
            for index in range(count)
        ]
        yield Document(frames, "Page" if count > 1 else "")


def flattened(image: Image.Image, longest_side: int) -> Image.Image:
    """On white, and no larger than asked."""
    image.thumbnail((longest_side, longest_side))
    flat = Image.new("RGB", image.size, "white")
    with_alpha = image.convert("RGBA")
    flat.paste(with_alpha, mask=with_alpha)
    return flat


def for_page(data: bytes) -> tuple[io.BytesIO, tuple[int, int]]:
    """A picture for a document that is being made: upright, and without its EXIF, such as a place."""
    try:
        with Image.open(io.BytesIO(data), formats=_FORMATS) as image:
            kind, flat = image.format, flattened(ImageOps.exif_transpose(image), 2400)
    except (OSError, Image.DecompressionBombError):
        raise FileError(
            "invalid", "A picture is not a readable PNG, JPEG, GIF or WebP. Use another."
        ) from None
    buffer = io.BytesIO()
    flat.save(buffer, "JPEG" if kind == "JPEG" else "PNG", quality=90)
    buffer.seek(0)
    return buffer, flat.size


def data_url(image: Image.Image) -> str:
    """The image as a model is sent it."""
    flat = flattened(image, LONGEST_SIDE)
    # PNG keeps small print sharp, and JPEG keeps a photograph small.
    for kind in ("png", "jpeg"):
        buffer = io.BytesIO()
        flat.save(buffer, kind, quality=85)
        if buffer.tell() <= _LARGEST_PNG:
            break
    return f"data:image/{kind};base64,{base64.b64encode(buffer.getvalue()).decode()}"


def _frame(image: Image.Image, index: int) -> list[Line]:
    from swarmdesk.formats import ocr

    _turn_to(image, index)
    description = f"A {image.format} image of {image.width} x {image.height} pixels"
    return list(enumerate(ocr.scanned(description, lambda: ImageOps.exif_transpose(image)), 1))


def _upright(image: Image.Image, index: int) -> Image.Image:
    _turn_to(image, index)
    return ImageOps.exif_transpose(image)


def _turn_to(image: Image.Image, index: int) -> None:
    image.seek(index)
    if image.width * image.height > MOST_PIXELS:
        raise _too_large()


def _too_large() -> FileError:
    return FileError("too_large", f"It has over {MOST_PIXELS:,} pixels. Ask for a smaller copy.")
