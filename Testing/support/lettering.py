"""Names burned into a picture, in the ways that scanners and converters leave them."""

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

NAMES = ("DOE JOHN", "Smith, Anna", "4711093", "LI WU", "Okafor", "MAYA VOSS", "ID 20-0815", "rossi marco", "WAX AVA")
FONTS = tuple(f"Liberation{name}.ttf" for name in ("Sans-Regular", "Sans-Bold", "Serif-Italic", "Mono-Regular"))
VISIBLE_GREY_LEVELS = 20


def burn_in_a_name(picture, rng):
    """The picture with a name somewhere on it, and a mask of the name's visible pixels."""
    height, width = picture.shape
    name, size = rng.choice(NAMES), int(rng.integers(10, 30))
    font, layer = ImageFont.truetype(rng.choice(FONTS), size), Image.new("L", (width, height))
    pen = ImageDraw.Draw(layer)
    pen.fontmode = rng.choice(["1", "L"])
    pen.text((rng.integers(max(width - font.getlength(name), 1)), rng.integers(height - size)), name, 255, font)
    ink, look = np.array(layer) / 255, rng.choice(["plain", "outlined", "compressed", "resampled"])
    ground = picture * (1 - cv2.dilate(ink, np.ones((3, 3)))) if look == "outlined" else picture
    named = ground * (1 - ink) + rng.choice([255, rng.integers(150, 256)]) * ink
    named = np.rint(cv2.GaussianBlur(named, (0, 0), 0.7) if look == "resampled" else named).astype(np.uint8)
    if look in ("compressed", "resampled"):
        named = cv2.imdecode(cv2.imencode(".jpg", named, [cv2.IMWRITE_JPEG_QUALITY, 75])[1], cv2.IMREAD_GRAYSCALE)
    return named, (ink > 0.4) & (cv2.absdiff(named, picture) > VISIBLE_GREY_LEVELS)
