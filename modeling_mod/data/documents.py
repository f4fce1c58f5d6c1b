"""The text of a file that holds one document."""

import contextlib
import re
import threading
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from ..errors import InputError
from .texts import MAX_CHARACTERS, as_texts, decode

MAX_PAGES = 5000
MAX_FILE_BYTES = 500_000_000
MAX_MARKUP_BYTES = 100_000_000

PLAIN_SUFFIXES = (".txt", ".text", ".md", ".markdown")
# Read as plain text, these would get a verdict on their markup.
UNREADABLE_SUFFIXES = (".doc", ".epub", ".ods", ".odt", ".pages", ".pptx", ".rtf", ".xls")

# PDFium allows one thread at a time.
_PDFIUM = threading.Lock()
_WORD_MARKS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# A text box is stored twice, and a moved passage at both its places.
_WORD_COPIES = "ancestor::*[local-name()='Fallback' or local-name()='moveFrom' or local-name()='del']"
_PAGE_FURNITURE = "//head|//script|//style|//noscript|//template|//svg|//nav|//aside|//footer|//button|//*[@hidden]"


@dataclass(frozen=True)
class Document:
    text: str
    notes: list[str] = field(default_factory=list)


def read_document(path: Path) -> Document:
    """Any suffix without a converter is plain text."""
    suffix = path.suffix.lower()
    if suffix in UNREADABLE_SUFFIXES:
        raise InputError(f"{path} is of a kind that cannot be read. Save it as .docx, .pdf, .xlsx or plain text.")
    if suffix not in CONVERTERS:
        with path.open("rb") as file:
            return Document(read_plain(file, str(path)))
    check_size(path, path.stat().st_size, MAX_FILE_BYTES)
    with parsing(path):
        document = CONVERTERS[suffix](path)
    as_texts(document.text)
    return document


def read_plain(file: BinaryIO, name: str) -> str:
    content = file.read(4 * MAX_CHARACTERS + 1)
    if len(content) > 4 * MAX_CHARACTERS:
        raise InputError(f"{name} is past the limit of {MAX_CHARACTERS:,} characters. Split it.")
    return as_texts(decode(content, name))[0]


def check_size(path: Path, size: int, limit: int, what: str = "") -> None:
    if size > limit:
        raise InputError(f"{path} has {size / 1e6:,.0f} MB{what}, and the limit is {limit / 1e6:,.0f} MB. Split it.")


def check_unpacked_size(path: Path, xml_limit: int) -> None:
    """Of a DOCX or XLSX file, which is a ZIP archive."""
    with zipfile.ZipFile(path) as archive:
        xml = sum(part.file_size for part in archive.infolist() if part.filename.endswith(".xml"))
        check_size(path, xml, xml_limit, " of XML")
        check_size(path, sum(part.file_size for part in archive.infolist()) - xml, MAX_FILE_BYTES, " of media")


@contextlib.contextmanager
def parsing(path: Path) -> Iterator[None]:
    """Parsers raise errors of any type on a broken file, and none of them may end a job."""
    try:
        yield
    except InputError, PermissionError:
        raise
    except Exception as error:
        raise InputError(
            f"{path} could not be read: it is encrypted, damaged or not a {path.suffix} file ({error}). "
            "Save it again, without a password."
        ) from error


def _pdf(path: Path) -> Document:
    import pypdfium2

    pages, scanned = [], 0
    with _PDFIUM, pypdfium2.PdfDocument(path) as pdf:
        if len(pdf) > MAX_PAGES:
            raise InputError(f"{path} has {len(pdf):,} pages, and the limit is {MAX_PAGES:,}. Split it.")
        characters = 0
        for page in pdf:
            pages.append(page.get_textpage().get_text_range().strip())
            scanned += not pages[-1] and any(page.get_objects())
            page.close()
            if (characters := characters + len(pages[-1])) > MAX_CHARACTERS:
                raise InputError(f"{path} is past the limit of {MAX_CHARACTERS:,} characters. Split it.")
    if not characters:
        raise InputError(f"{path} has no text: it may be scanned. Run OCR on it first.")
    # PDFium's mark for a hyphen at the end of a line.
    text = re.sub("[\x02\ufffe]", "", "\n\n".join(filter(None, pages))).replace("\r\n", "\n")
    return Document(text, [f"{scanned} of {len(pages)} pages not read: images without text"] * bool(scanned))


def _docx(path: Path) -> Document:
    """python-docx's `paragraphs` would leave out tables, text boxes and tracked insertions."""
    import docx

    check_unpacked_size(path, MAX_MARKUP_BYTES)
    parts = []
    for element in docx.Document(str(path)).element.body.xpath(f"(.//w:p|.//w:r/*)[not({_WORD_COPIES})]"):
        tag = element.tag.rpartition("}")[2]
        parts.append("\n\n" if tag == "p" else (element.text or "") if tag == "t" else _WORD_MARKS.get(tag, ""))
    if not (text := "".join(parts).strip()):
        raise InputError(f"{path} has no text. If it holds scanned pages, run OCR on them first.")
    return Document(text)


def _html(path: Path) -> Document:
    import lxml.html
    from inscriptis.html_engine import Inscriptis

    check_size(path, path.stat().st_size, MAX_MARKUP_BYTES)
    markup = decode(path.read_bytes(), str(path)).encode()
    if not markup.strip():
        return Document("")
    page = lxml.html.document_fromstring(markup, lxml.html.HTMLParser(encoding="utf-8", huge_tree=True))
    for element in page.xpath(_PAGE_FURNITURE):
        element.drop_tree()
    # Laid out as tables, cells of several lines would interleave.
    for element in page.xpath("//table|//tr|//td|//th"):
        element.tag = "div"
    return Document(Inscriptis(next(iter(page.xpath("//main")), page)).get_text().strip())


CONVERTERS: dict[str, Callable[[Path], Document]] = {
    ".pdf": _pdf,
    ".docx": _docx,
    ".html": _html,
    ".htm": _html,
    ".xhtml": _html,
}
