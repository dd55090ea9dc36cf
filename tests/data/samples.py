"""The same two sentences, in the files that people have."""

from email.message import EmailMessage

import docx
import openpyxl
from matplotlib import rc_context
from matplotlib.figure import Figure

LINES = [
    "The harbour board voted on Monday to dredge the north channel, which has silted up.",
    "The work starts in May, and the ferry will keep to the south channel until it is done.",
]
PAGE = """<html><head><title>Dredging</title><script>alert("Subscribe")</script></head><body>
<nav><a href="/">Home</a> <a href="/sport">Sport</a></nav>
<div class="cookie-notice"><p>We use cookies to make our site work. Accept all cookies?</p></div>
<article><p>{}</p><p>{}</p></article><footer>Copyright</footer></body></html>"""


def pdf(path, lines=LINES):
    figure = Figure(figsize=(12, 4))
    for number, line in enumerate(lines):
        figure.text(0.02, 0.9 - 0.06 * number, line)
    with rc_context({"pdf.fonttype": 42}):
        figure.savefig(path, format="pdf")


def word(path):
    document = docx.Document()
    document.add_paragraph(LINES[0])
    document.add_table(1, 1).cell(0, 0).text = LINES[1]
    document.save(path)


def mail(path, attachment=None):
    message = EmailMessage()
    message["From"] = "ann@example.org"
    message.set_content("\n".join(LINES), cte="base64")
    if attachment:
        message.add_attachment(b"x", "application", "pdf", filename=attachment)
    path.write_bytes(bytes(message))


def workbook(path, *sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for number, rows in enumerate(sheets or [[["Article"], ["id", "text"], [7, " ".join(LINES)]]]):
        sheet = book.create_sheet(f"S{number}")
        for row in rows:
            sheet.append(row)
    book.save(path)


WRITERS = {
    "a.pdf": pdf,
    "b.docx": word,
    "c.html": lambda path: path.write_text(PAGE.format(*LINES)),
    "d.eml": mail,
    "e.xlsx": workbook,
    "Dr. Smith letter": lambda path: path.write_text("\r\n".join(LINES)),
}
