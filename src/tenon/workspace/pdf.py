"""The text of a PDF."""

import logging
from functools import lru_cache
from io import BytesIO
from time import monotonic

from tenon.core.errors import TenonError

_MOST_SECONDS = 20


def is_pdf(data: bytes) -> bool:
    return data.startswith(b"%PDF-")


@lru_cache(maxsize=1)  # the model reads one page of the text after another
def pdf_text(data: bytes, name: str = "The PDF") -> str:
    """The text of each page, under a line `[Page N]`. It blocks, so call it in a thread.

    Raises `TenonError` if the PDF is damaged, needs a password or holds only pictures.
    """
    from pypdf import PdfReader
    from pypdf.errors import DependencyError, FileNotDecryptedError

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # it warns on stderr of each flaw that it mends
    deadline = monotonic() + _MOST_SECONDS
    texts = []
    try:
        pages = PdfReader(BytesIO(data)).pages
        for page in pages:
            texts.append(page.extract_text().strip())
            if monotonic() > deadline:
                break
    except (FileNotDecryptedError, DependencyError):
        raise TenonError(f"{name} is an encrypted PDF, so its text cannot be read.") from None
    except Exception as error:  # a damaged file can fail anywhere in the parser
        raise TenonError(f"{name} is a damaged PDF: {error}") from None
    if not any(texts):
        raise TenonError(f"{name} has no text, so its pages are probably scans. Convert them to images.")
    sections = [f"[Page {number}]\n{text}\n" for number, text in enumerate(texts, 1)]
    if len(texts) < len(pages):
        sections.append(f"[The other {len(pages) - len(texts):,} pages were left out, to save time.]\n")
    return "\n".join(sections)
