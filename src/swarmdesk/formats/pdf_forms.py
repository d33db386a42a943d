"""Filling a PDF form. The answers are appended to the file, whose own bytes all stay."""

import io
from collections.abc import Mapping
from typing import Any

from pypdf import PdfReader, PdfWriter
from pypdf.generic import NameObject, RectangleObject

from swarmdesk.core.text import counted, did_you_mean
from swarmdesk.formats.files import FileError, encrypted

_READ_ONLY, _EDITABLE_CHOICE = 1, 1 << 18
_YES, _NO = ("true", "yes", "on", "x"), ("false", "no", "off", "")


def filled(data: bytes, answers: Mapping[str, str | bool]) -> tuple[bytes, str]:
    """The changed file, and what was done in words."""
    reader = PdfReader(io.BytesIO(data))
    if reader.is_encrypted:
        raise encrypted()
    fields = {name: each for name, each in (reader.get_fields() or {}).items() if "/FT" in each}
    if not fields:
        raise FileError(
            "unsupported", "It has no form fields. Write the answers in a new document."
        )
    if any(each["/FT"] == "/Sig" and each.get("/V") for each in fields.values()):
        raise FileError(
            "unsupported", "It is signed, and a change could void that. Ask for an unsigned copy."
        )
    if reader.xfa:
        raise FileError(
            "unsupported",
            "It is an XFA form, which only Adobe Reader can fill. Have the user do it there.",
        )
    values = {name: _value(name, answer, fields) for name, answer in answers.items()}
    writer = PdfWriter(reader, incremental=True)
    writer.update_page_form_field_values(None, values, auto_regenerate=None)
    for page in writer.pages:
        for annotation in page.get("/Annots", ()):
            widget = annotation.get_object()
            text = widget.get_inherited("/V", "") if widget.get_inherited("/FT") == "/Tx" else ""
            if text in values.values() and max(map(ord, text), default=0) > 255:
                _draw_answer(writer, widget, text)
                writer.set_need_appearances_writer(False)
    buffer = io.BytesIO()
    writer.write(buffer)
    saved = PdfReader(buffer).get_fields() or {}
    if lost := [name for name, value in values.items() if saved[name].get("/V", "") != value]:
        raise FileError(
            "unsupported", f"{lost[0]} would not keep its answer. Have the user fill it in."
        )
    return buffer.getvalue(), f"Filled {counted(len(values), 'field')}."


def _draw_answer(writer: PdfWriter, widget: Any, text: str) -> None:
    """A form's own font seldom has letters beyond Latin-1, and would show the answer without them."""
    from reportlab import platypus
    from reportlab.lib.styles import ParagraphStyle
    from reportlab.pdfgen.canvas import Canvas

    from swarmdesk.formats import fonts

    if fonts.needs_shaping(text):
        raise FileError(
            "unsupported", f"{text[:40]!r} cannot be drawn here. Have the user type it."
        )
    box = RectangleObject(widget["/Rect"])
    width, height = abs(box.width), abs(box.height)
    markup = fonts.markup(text).replace("\n", "<br/>")
    for size in range(11, 3, -1):
        style = ParagraphStyle("answer", fontName=fonts.BODY, fontSize=size, leading=size * 1.15)
        paragraph = platypus.Paragraph(markup, style)
        if (needed := paragraph.wrap(width - 4, height)[1]) <= height:
            break
    buffer = io.BytesIO()
    canvas = Canvas(buffer, (width, height))
    paragraph.drawOn(canvas, 2, max((height - needed) / 2, height - needed - 10))
    canvas.save()
    page: Any = PdfReader(buffer).pages[0]
    appearance = widget["/AP"]["/N"].get_object()
    appearance.set_data(page.get_contents().get_data())
    appearance[NameObject("/Resources")] = page["/Resources"].clone(writer)


def _value(name: str, answer: str | bool, fields: dict[str, Any]) -> str:
    if name not in fields:
        hint = did_you_mean(name, fields) or "ReadFile names its fields."
        raise FileError("invalid", f"It has no field {name!r}. {hint}")
    field, text = fields[name], str(answer)
    if field.get("/Ff", 0) & _READ_ONLY or field["/FT"] == "/Sig":
        raise FileError("invalid", f"The field {name} is read-only or a signature. Leave it out.")
    choices: dict[str, str] = {}
    if field["/FT"] == "/Btn":
        states = [str(state) for state in field.get("/_States_", ()) if state != "/Off"]
        choices = dict.fromkeys(_NO, "/Off")
        if len(states) == 1:
            choices |= dict.fromkeys(_YES, states[0])
        choices |= {state[1:].casefold(): state for state in states}
    elif field["/FT"] == "/Ch" and not field.get("/Ff", 0) & _EDITABLE_CHOICE:
        for option in field.get("/Opt", ()):
            spellings = option if isinstance(option, list) else [option]
            choices |= {str(each).casefold(): str(spellings[0]) for each in spellings}
    elif len(text) > (most := field.indirect_reference.get_object().get("/MaxLen", len(text))):
        raise FileError("invalid", f"The field {name} takes {most} characters. Shorten the answer.")
    if choices and text.casefold() not in choices:
        raise FileError(
            "invalid", f"The field {name} takes one of: {', '.join(filter(None, choices))}."
        )
    return choices.get(text.casefold(), text)
