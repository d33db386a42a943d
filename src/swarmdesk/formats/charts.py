"""A chart of a small table, as a picture or on a sheet of a workbook."""

import io
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from swarmdesk.formats.files import FileError

Kind = Literal["column", "bar", "line", "pie"]
_COLOURS = ("#2a6fb0", "#e08a1e", "#3d9a62", "#c4453c", "#7d5ba6", "#8c6d4f", "#d077b5", "#6b7280")
_WIDTH, _HEIGHT, _MOST_POINTS, _MOST_LABELS = 640, 400, 1000, 24
_TYPE = "application/vnd.openxmlformats-officedocument.{}+xml"


@dataclass(frozen=True)
class Chart:
    """`rows` begin with the headings. Each other has a label, and then a number for each series."""

    kind: Kind
    title: str
    rows: Sequence[Sequence[object]]

    def series(self) -> list[list[float | None]]:
        """The numbers by column, once they are found fit to draw."""
        from swarmdesk.formats.workbook_writer import typed

        width = len(self.rows[0]) if self.rows else 0
        if not (1 < len(self.rows) <= _MOST_POINTS + 1 and 1 < width <= len(_COLOURS) + 1):
            raise FileError(
                "invalid",
                f"Give a row of headings and up to {_MOST_POINTS:,} more, each with a label and up "
                f"to {len(_COLOURS)} numbers.",
            )
        table = []
        for number, row in enumerate(self.rows[1:], 2):
            values: list[Any] = [typed(value) for value in row[1:]]
            are_numbers = all(
                v is None or (isinstance(v, int | float) and math.isfinite(v)) for v in values
            )
            if len(row) != width or not are_numbers:
                raise FileError(
                    "invalid", f"Row {number} needs a label and {width - 1} plain numbers."
                )
            table.append(values)
        series = [list(column) for column in zip(*table, strict=True)]
        for column in series:
            if all(value is None for value in column):
                raise FileError("invalid", "A column has no numbers. Leave it out.")
        if self.kind == "pie" and (
            series[1:] or min(v or 0 for v in series[0]) < 0 or not any(series[0])
        ):
            raise FileError(
                "invalid", "A pie takes one column of numbers, none negative. Use bars."
            )
        return series


def as_picture(chart: Chart) -> bytes:
    """A PNG of 1,280 by 800 pixels."""
    import pypdfium2
    from reportlab.graphics import renderPDF, shapes

    from swarmdesk.formats import fonts

    series, labels = chart.series(), [str(row[0]) for row in chart.rows[1:]]
    names = [str(name) for name in chart.rows[0][1:]]
    if fonts.needs_shaping("".join([chart.title, *labels, *names])):
        raise FileError(
            "unsupported", "That script cannot be drawn in a picture. Chart it in a workbook."
        )
    drawing = shapes.Drawing(_WIDTH, _HEIGHT)
    _write(drawing, chart.title, _WIDTH / 2, _HEIGHT - 28, 16, "middle")
    if chart.kind == "pie":
        _draw_pie(drawing, [value or 0 for value in series[0]], labels)
    else:
        _draw_axes(drawing, chart.kind, series, labels)
        left = 60.0
        for name, colour in zip(names, _COLOURS, strict=False):
            drawing.add(shapes.Rect(left, 12, 9, 9, fillColor=_colour(colour), strokeColor=None))
            left += 28 + _write(drawing, name, left + 13, 13, 10)
    page = pypdfium2.PdfDocument(renderPDF.drawToString(drawing))[0]
    buffer = io.BytesIO()
    page.render(scale=2).to_pil().save(buffer, "PNG")
    return buffer.getvalue()


def _colour(code: str) -> Any:
    from reportlab.lib.colors import HexColor

    return HexColor(code)


def _write(holder: Any, text: str, x: float, y: float, size: float, anchor: str = "start") -> float:
    """Each letter in a font that has it. Gives the width."""
    from reportlab.graphics.shapes import String
    from reportlab.pdfbase.pdfmetrics import stringWidth

    from swarmdesk.formats.fonts import font_for

    letters = [(letter, font) for letter in " ".join(text.split()) if (font := font_for(letter))]
    width = float(sum(stringWidth(letter, font, size) for letter, font in letters))
    x -= {"start": 0, "middle": width / 2, "end": width}[anchor]
    for letter, font in letters:
        holder.add(String(x, y, letter, fontName=font, fontSize=size))
        x += stringWidth(letter, font, size)
    return width


def _short(label: str, most: int) -> str:
    return label if len(label) <= most else f"{label[: most - 1]}…"


def _draw_pie(drawing: Any, values: list[float], labels: list[str]) -> None:
    from reportlab.graphics import shapes
    from reportlab.graphics.charts.piecharts import Pie

    if len(values) > len(_COLOURS):
        raise FileError("invalid", f"A pie takes up to {len(_COLOURS)} rows. Use bars.")
    pie = Pie()
    pie.x, pie.y, pie.width, pie.height, pie.data = 50, 40, 300, 300, values
    pie.slices.strokeColor = _colour("#ffffff")
    for index, (value, label) in enumerate(zip(values, labels, strict=True)):
        pie.slices[index].fillColor = colour = _colour(_COLOURS[index])
        y = 290 - 26 * index
        drawing.add(shapes.Rect(385, y, 11, 11, fillColor=colour, strokeColor=None))
        _write(
            drawing,
            f"{_short(label, 24)}: {value:,.10g} ({value / sum(values):.0%})",
            402,
            y + 1,
            11,
        )
    drawing.add(pie)


def _draw_axes(
    drawing: Any, kind: Kind, series: list[list[float | None]], labels: list[str]
) -> None:
    from reportlab.graphics import shapes
    from reportlab.graphics.charts import barcharts, linecharts

    from swarmdesk.formats import fonts

    fonts.register()
    kinds = {"column": barcharts.VerticalBarChart, "bar": barcharts.HorizontalBarChart}
    plot = kinds.get(kind, linecharts.HorizontalLineChart)()
    step = math.ceil(len(labels) / _MOST_LABELS)
    is_slanted = kind != "bar" and max(map(len, labels)) * len(labels) / step > 90
    plot.x, plot.y = 150 if kind == "bar" else 80, 110 if is_slanted else 60
    plot.width, plot.height, plot.data = _WIDTH - plot.x - 30, _HEIGHT - plot.y - 50, series
    values, categories = plot.valueAxis, plot.categoryAxis
    values.forceZero, values.rangeRound, values.labelTextFormat = (
        kind != "line",
        "both",
        "{:,.10g}".format,
    )
    values.visibleGrid, values.gridStrokeColor, values.labels.fontName = (
        1,
        _colour("#dddddd"),
        fonts.BODY,
    )
    categories.visibleLabels, categories.visibleTicks, categories.reverseDirection = (
        0,
        0,
        kind == "bar",
    )
    for index, colour in enumerate(map(_colour, _COLOURS[: len(series)])):
        if kind == "line":
            plot.lines[index].strokeColor, plot.lines[index].strokeWidth = colour, 2
        else:
            plot.bars[index].fillColor, plot.bars[index].strokeColor = colour, None
    drawing.add(plot)
    for index in range(0, len(labels), step):
        share, label = (index + 0.5) / len(labels), shapes.Group()
        _write(
            label,
            _short(labels[index], 24),
            0,
            0,
            10,
            "end" if kind == "bar" or is_slanted else "middle",
        )
        if kind == "bar":
            label.translate(plot.x - 6, plot.y + plot.height * (1 - share) - 3)
        else:
            label.translate(plot.x + plot.width * share, plot.y - 14)
            label.rotate(35 * is_slanted)
        drawing.add(label)


def in_workbook(chart: Chart, sheet: str, data: bytes | None) -> bytes:
    """The table and its chart on a new sheet, of a new workbook or of the one in `data`."""
    from swarmdesk.formats import workbook_edits, workbook_writer

    chart.series()
    change = {"sheet": sheet, "rows": chart.rows, "new_sheet": data is not None}
    data = data or workbook_writer.from_rows({sheet: []}, formulas=False)
    return _with_chart(workbook_edits.edited(data, change, calculate=False)[0], chart, sheet)


def _with_chart(data: bytes, chart: Chart, name: str) -> bytes:
    """XlsxWriter draws it in a workbook of its own, from which the two parts are taken."""
    import xlsxwriter

    from swarmdesk.formats import sheets, workbook_edits
    from swarmdesk.formats.package import Package, made

    last, width = len(chart.rows) - 1, len(chart.rows[0])
    options = {"in_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, options) as scratch:
        sheet, drawn = scratch.add_worksheet(name), scratch.add_chart({"type": chart.kind})
        for number, row in enumerate(chart.rows):
            sheet.write_row(number, 0, row)
        for column in range(1, width):
            values, labels = [name, 1, column, last, column], [name, 1, 0, last, 0]
            drawn.add_series({"name": [name, 0, column], "categories": labels, "values": values})
        # The space keeps a title that looks like a reference from being taken for one.
        drawn.set_title({"name": f" {chart.title}" if "!" in chart.title else chart.title})
        sheet.insert_chart(1, width + 1, drawn, {"x_scale": 1.3, "y_scale": 1.3})
    source, book = Package(buffer), sheets.Book(Package(io.BytesIO(data)))
    package, part = book.package, workbook_edits.chosen_sheet(book, name).part
    if "purl.oclc.org" in package.link_namespace:
        raise FileError(
            "unsupported", "A chart cannot be added to a Strict workbook. Use a new file."
        )
    frame, plot = source.xml("xl/drawings/drawing1.xml"), source.xml("xl/charts/chart1.xml")
    holder, link = package.add(
        part, "drawing", "xl/drawings/drawing{}.xml", _TYPE.format("drawing"), frame
    )
    package.add(holder, "chart", "xl/charts/chart{}.xml", _TYPE.format("drawingml.chart"), plot)
    root = package.changed(part)
    root.append(made(root, "drawing", **{f"{{{package.link_namespace}}}id": link}))
    return package.saved()
