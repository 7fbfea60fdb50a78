"""Tables as files."""

import csv
import io
import zipfile

import xlsxwriter


def as_csv(rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()


def workbook(finish=None, **sheets):
    """`finish` gets the open workbook, to add what plain rows cannot say."""
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"default_date_format": "yyyy-mm-dd hh:mm:ss"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, cells in enumerate(rows):
                sheet.write_row(number, 0, cells)
        if finish:
            finish(book)
    return file.getvalue()


def as_xlsx(rows):
    return workbook(Sheet1=rows)


def rewritten(content, change):
    """The workbook with `change` applied to the XML of each sheet."""
    result = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(result, "w") as new:
        for name in old.namelist():
            part = old.read(name).decode()
            new.writestr(name, change(part) if "worksheets/sheet" in name else part)
    return result.getvalue()
