"""A contact sheet: photos beside their pictures in several styles, labelled."""

import math

from PIL import Image, ImageDraw, ImageFont

from stylezoo.errors import StylezooError

MAX_CELLS = 400
CELL, GAP, LABEL = 512, 12, 30
PAPER, INK = "white", "black"

Cell = tuple[str, Image.Image]


def check_cells(photos: int, styles: int) -> None:
    if not photos:
        raise StylezooError("a sheet shows photos, and there are none among the inputs")
    if photos * (styles + 1) > MAX_CELLS:
        raise StylezooError(
            f"a sheet holds at most {MAX_CELLS} pictures, not {photos * (styles + 1)}; "
            "give fewer photos or styles"
        )


def cell(label: str, picture: Image.Image) -> Cell:
    ratio = min(1, CELL / max(picture.size))
    width, height = (max(1, round(side * ratio)) for side in picture.size)
    return label, picture.resize((width, height), Image.Resampling.LANCZOS, reducing_gap=3.0)


def draw_sheet(rows: list[list[Cell]]) -> Image.Image:
    """A row for each photo. The cells of a single photo are wrapped, to fill a screen."""
    if len(rows) == 1:
        columns = math.ceil(math.sqrt(len(rows[0])))
        rows = [rows[0][start : start + columns] for start in range(0, len(rows[0]), columns)]
    font = ImageFont.load_default(LABEL * 0.6)
    cells = [each for row in rows for each in row]
    width = GAP + math.ceil(max(max(font.getlength(text), image.width) for text, image in cells))
    heights = [LABEL + max(image.height for _, image in row) + GAP for row in rows]
    sheet = Image.new("RGB", (GAP + width * max(map(len, rows)), GAP + sum(heights)), PAPER)
    draw, top = ImageDraw.Draw(sheet), GAP
    for row, height in zip(rows, heights, strict=True):
        for column, (text, image) in enumerate(row):
            left = GAP + column * width
            draw.text((left, top + LABEL // 2), text, INK, font, anchor="lm")
            sheet.paste(image, (left, top + LABEL), image if image.mode == "RGBA" else None)
        top += height
    return sheet
