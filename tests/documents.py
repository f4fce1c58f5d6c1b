"""Files as other programs write them."""

import docx
import openpyxl
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.platypus import Paragraph, SimpleDocTemplate


def write_pdf(path, *paragraphs, **options):
    style = getSampleStyleSheet()["Normal"]
    parts = [Paragraph(part, style) if isinstance(part, str) else part for part in paragraphs]
    SimpleDocTemplate(str(path), **options).build(parts)


def write_docx(path, *paragraphs):
    document = docx.Document()
    for paragraph in paragraphs:
        document.add_paragraph(paragraph)
    document.save(path)


def write_xlsx(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
