"""Small archives, workbooks and PDF documents."""

import io
import zipfile
from html import escape

import xlsxwriter


def archive(files, comment=b""):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as writer:
        writer.comment = comment
        for name, content in files.items():
            writer.writestr(name, content)
    return packed.getvalue()


def xlsx(sheets, finish=lambda book: None):
    """`sheets` has the rows by each sheet's name, and `finish` may add to the workbook."""
    packed = io.BytesIO()
    options = {"default_date_format": "dd/mm/yy", "strings_to_urls": False, "in_memory": True}
    with xlsxwriter.Workbook(packed, options) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
        finish(book)
    return packed.getvalue()


def ods(rows, header=""):
    """With the million empty rows that LibreOffice writes after a formatted column."""
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    cells = ("".join(cell.format(escape(each)) for each in row) for row in rows)
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text", "style")
    )
    content = (
        f"<office:document-content {spaces}><office:body><office:spreadsheet>"
        '<table:table table:name="Sheet1">'
        + "".join(f"<table:table-row>{row}</table:table-row>" for row in cells)
        + '<table:table-row table:number-rows-repeated="1048000">'
        '<table:table-cell table:number-columns-repeated="1024"/></table:table-row>'
        "</table:table></office:spreadsheet></office:body></office:document-content>"
    )
    styles = f"<style:header {spaces}><text:p>{header}</text:p></style:header>"
    return archive(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest/>",
            "content.xml": content,
            "styles.xml": styles,
        }
    )


def pdf(*pages, trailer=""):
    """Each page is a list of paragraphs, or of rows of cells. A line ends where its text says."""
    objects = ["<</Type/Catalog/Pages 2 0 R>>", "", "<</Type/Font/Subtype/Type1/BaseFont/Courier>>"]
    for page in pages:
        drawn = "\n".join(_drawn(page))
        objects.append(f"<</Length {len(drawn)}>>\nstream\n{drawn}\nendstream")
        objects.append(
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 900 800]/Contents {len(objects)} 0 R"
            "/Resources<</Font<</F 3 0 R>>>>>>"
        )
    kids = " ".join(f"{5 + 2 * number} 0 R" for number in range(len(pages)))
    objects[1] = f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>"
    body, index = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, each in enumerate(objects, 1):
        index += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{each}\nendobj\n"
    end = (
        f"trailer\n<</Size {len(objects) + 1}/Root 1 0 R{trailer}>>\nstartxref\n{len(body)}\n%%EOF"
    )
    return (body + index + end).encode()


def _drawn(page):
    top = 770
    for row in page:
        cells = [cell.split("\n") for cell in ([row] if isinstance(row, str) else row)]
        for column, lines in enumerate(cells):
            for number, line in enumerate(lines):
                yield f"BT /F 10 Tf {20 + 280 * column} {top - 12 * number} Td ({line}) Tj ET"
        top -= 12 * max(map(len, cells)) + 20
