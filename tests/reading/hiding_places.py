"""Files with one secret, each in another place."""

import base64
import binascii
import bz2
import gzip
import io
import json
import lzma
import struct
import zlib
from datetime import UTC, datetime
from urllib.parse import quote

import docx
import pptx
import pypdf
import pypdfium2
import xlsxwriter
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import pkcs7
from msoffcrypto.format.ooxml import OOXMLFile
from PIL.PngImagePlugin import PngInfo
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

from benchmarks.concealing import HIDERS
from tests.making import mail, pdf, word, zipped
from tests.reading import files
from tests.reading.files import edited, mime, picture, png, saved, unzipped

SECRET = "我们下个月就要花三亿两千万把竞争对手澜屿传感买下来了"
IN_ENGLISH = "Between us, we would go down to $121 a unit if the distributor pushes."
_DATA = SECRET.encode()
_RUN = f"<w:r><w:t>{SECRET}</w:t></w:r>"


def in_word(xml):
    return edited(word("Hello.", "MARK"), "word/document.xml", "<w:r><w:t>MARK</w:t></w:r>", xml)


def with_parts(package, parts):
    return zipped(unzipped(package) | parts)


def word_with(change):
    made = docx.Document()
    change(made, made.add_paragraph().add_run("Hello."))
    return saved(made)


def excel_with(change):
    """The change is made to the second sheet, Pay."""
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True}) as book:
        book.add_worksheet("Cover").write_row(0, 0, ["Hello.", 1])
        sheet = book.add_worksheet("Pay")
        sheet.write(5, 0, "Total")
        change(book, sheet)
    return buffer.getvalue()


def slides_with(change):
    """The change is made to the second slide."""
    deck = pptx.Presentation()
    for _ in range(2):
        slide = deck.slides.add_slide(deck.slide_layouts[5])
        slide.shapes.title.text = "Hello."
    change(deck, slide)
    return saved(deck)


def pdf_with(change):
    """The change is made to the second page."""
    buffer = io.BytesIO()
    canvas = Canvas(buffer)
    canvas.showPage()
    canvas.drawString(60, 780, "Hello.")
    change(canvas)
    canvas.save()
    return buffer.getvalue()


def _excel_chart(book, sheet):
    chart = book.add_chart({"type": "bar"})
    chart.add_series({"values": "=Cover!$B$1:$B$1"})
    chart.set_title({"name": SECRET})
    sheet.insert_chart(1, 1, chart)


def _slide_chart(_, slide):
    data = CategoryChartData()
    data.categories = [SECRET]
    data.add_series("", [1])
    slide.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 10**6, 10**6, data)


def _pdf_attachment():
    document = pypdfium2.PdfDocument(pdf("Hello."))
    document.new_attachment("a.docx").set_data(word(SECRET))
    return saved(document)


def _pdf_edited():
    return pdf("Hello.", SECRET) + pdf("Hello.")


def _pdf_custom_property():
    document = pypdf.PdfWriter(clone_from=io.BytesIO(pdf("Hello.")))
    document.add_metadata({"/Note": SECRET})
    document.write(buffer := io.BytesIO())
    return buffer.getvalue()


def _pdf_seal():
    document = pypdf.PdfWriter(clone_from=io.BytesIO(pdf("Hello.")))
    drawn = pypdf.PdfReader(io.BytesIO(pdf(IN_ENGLISH))).pages[0].clone(document)
    look, box = drawn["/Contents"].get_object(), drawn["/MediaBox"]
    name, dictionary = pypdf.generic.NameObject, pypdf.generic.DictionaryObject
    look |= {
        name("/Subtype"): name("/Form"),
        name("/BBox"): box,
        name("/Resources"): drawn["/Resources"],
    }
    appearance = dictionary({name("/N"): look.indirect_reference})
    document.add_annotation(0, {"/Subtype": "/Square", "/Rect": box, "/AP": appearance})
    document.write(buffer := io.BytesIO())
    return buffer.getvalue()


def _pdf_xfa():
    document, data = (
        pypdf.PdfWriter(clone_from=io.BytesIO(pdf("Hello."))),
        pypdf.generic.StreamObject(),
    )
    data.set_data(f"<xdp><field>{SECRET}</field></xdp>".encode())
    name, dictionary = pypdf.generic.NameObject, pypdf.generic.DictionaryObject
    document.root_object[name("/AcroForm")] = dictionary({name("/XFA"): document._add_object(data)})
    document.write(buffer := io.BytesIO())
    return buffer.getvalue()


def _protected_from_change():
    plain = io.BytesIO(excel_with(lambda _, sheet: sheet.write(0, 0, SECRET)))
    OOXMLFile(plain).encrypt("VelvetSweatshop", buffer := io.BytesIO())
    return buffer.getvalue()


def _covered_among_icons(page):
    page.drawImage(ImageReader(_screenshot()), 9, 9, 560, 48)
    page.rect(0, 0, 600, 99, fill=True)
    for number in range(7):
        page.drawImage(
            ImageReader(picture("", (9 + number, 9), ground="red")), 99 + 20 * number, 400
        )


def _diagram():
    deflated = zlib.compress(quote(f'<cell value="{SECRET}"/>').encode(), wbits=-15)
    return f"<mxfile><diagram>{_base64(deflated)}</diagram></mxfile>".encode()


def _flowed():
    head = b"From: li@example.com\nContent-Type: text/plain; format=flowed; delsp=yes\n\n"
    return head + " \n".join(SECRET[at : at + 3] for at in range(0, len(SECRET), 3)).encode()


def _alternative():
    made = mime()
    made.add_alternative(f"<p>{SECRET}</p>", "html")
    return made.as_bytes()


def _nested():
    made = mime()
    made.add_attachment(mime(SECRET))
    return made.as_bytes()


def _invitation():
    line = f"DESCRIPTION:Dear Bo\\,\\n{SECRET}".encode()
    folded = b"\r\n ".join(line[start : start + 40] for start in range(0, len(line), 40))
    made = mime()
    made.add_attachment(b"BEGIN:VCALENDAR\r\n%b\r\nEND:VCALENDAR\r\n" % folded, "text", "calendar")
    return made.as_bytes()


def _uuencoded():
    data = word(SECRET)
    lines = (binascii.b2a_uu(data[start : start + 45]) for start in range(0, len(data), 45))
    return mime(f"Here.\n\nbegin 644 a.docx\n{b''.join(lines).decode()}`\nend\n").as_bytes()


def signed(*options):
    key = ec.generate_private_key(ec.SECP256R1())
    name, time = x509.Name.from_rfc4514_string("CN=li"), datetime(2026, 1, 1, tzinfo=UTC)
    certificate = x509.CertificateBuilder(name, name, key.public_key(), 1, time, time).sign(
        key, hashes.SHA256()
    )
    builder = pkcs7.PKCS7SignatureBuilder(mime(SECRET).as_bytes())
    der = builder.add_signer(certificate, key, hashes.SHA256()).sign(
        serialization.Encoding.DER, options
    )
    made = mime()
    made.set_content(der, "application", "pkcs7-mime", filename="smime.p7m")
    return made.as_bytes()


def _web_archive():
    made = mime()
    made.set_content(f"<html><p>{SECRET}</p>", "html", cte="quoted-printable")
    made.make_related()
    del made["From"], made["To"]
    return made.as_bytes()


def _rtf_object():
    fields = (b"Package\0", b"", b"", files.dropped_file("a.txt", _DATA))
    data = struct.pack("<II", 0x501, 2) + b"".join(struct.pack("<I", len(x)) + x for x in fields)
    return rb"{\rtf1 Hello.{\object\objemb{\*\objdata %b}}}" % data.hex().encode()


def _png_note():
    notes = PngInfo()
    notes.add_itxt("Comment", SECRET)
    return saved(picture(""), "PNG", pnginfo=notes)


def _film():
    frames = [picture(text) for text in ("Hello.", IN_ENGLISH, "Goodbye.")]
    return saved(frames[0], "GIF", save_all=True, append_images=frames[1:])


def _page(html):
    return f"<html><p>Hello.</p>{html}</html>".encode()


def _base64(data):
    return base64.b64encode(data).decode()


def _set(target, name):
    setattr(target, name, SECRET)


def _screenshot():
    return io.BytesIO(png(IN_ENGLISH))


# Each has the place that its finding should name, and a function that makes it.
MAIL = {
    "subject": (None, lambda: mime(Subject=SECRET).as_bytes()),
    "display name": (None, lambda: mime(Cc=f"{SECRET} <wu@example.org>").as_bytes()),
    "custom header": (None, lambda: mime(X_Note=SECRET).as_bytes()),
    "header that looks like a trace": (None, lambda: mime(X_MS_Note=SECRET).as_bytes()),
    "attachment's name": (None, lambda: mail(attach={f"{SECRET}.txt": b"Hello."}).content),
    "second alternative": (None, _alternative),
    "flowed lines": (None, _flowed),
    "nested message": (None, _nested),
    "invitation": (None, _invitation),
    "uuencode": (None, _uuencoded),
    "signed S/MIME": (None, signed),
    "MHTML": (None, _web_archive),
    "base64 of text in a body": (None, lambda: mime(f"Try {_base64(_DATA)} now.").as_bytes()),
    "base64 of a file in a body": (
        None,
        lambda: mime(f"Here:\n{base64.encodebytes(word(SECRET)).decode()}Thanks\n").as_bytes(),
    ),
    "msg body": (None, lambda: files.compound(files.outlook({0x1000: SECRET}))),
    "msg attachment": (None, lambda: files.compound(files.outlook({}, ("a.docx", word(SECRET))))),
    "msg in a msg": (
        None,
        lambda: files.compound(files.outlook({}, ("Fwd", files.outlook({0x37: SECRET})))),
    ),
    "winmail.dat body": (None, lambda: files.winmail(files.rtf(SECRET))),
    "winmail.dat attachment": (None, lambda: files.winmail(attach={"a.txt": _DATA})),
}
WORD = {
    "docx table": (None, lambda: word(rows=[("Li", SECRET)])),
    "docx header": (None, lambda: word("Hello.", header=SECRET)),
    "docx footer": (
        None,
        lambda: word_with(lambda made, _: _set(made.sections[0].footer.paragraphs[0], "text")),
    ),
    "docx comment": (None, lambda: word_with(lambda made, run: made.add_comment(run, SECRET))),
    "docx picture": (None, lambda: word_with(lambda made, _: made.add_picture(_screenshot()))),
}
WORD_XML = {
    "docx page": ("page 2", lambda: in_word(f"<w:r><w:lastRenderedPageBreak/></w:r>{_RUN}")),
    "docx insertion": (None, lambda: in_word(f"<w:ins>{_RUN}</w:ins>")),
    "docx deletion": (
        None,
        lambda: in_word(
            f'<w:del w:id="1" w:author="Li">{_RUN.replace("w:t", "w:delText")}</w:del>'
        ),
    ),
    "docx text box": (None, lambda: in_word(f"<w:txbxContent><w:p>{_RUN}</w:p></w:txbxContent>")),
    "docx alternative text": (None, lambda: in_word(f'<wp:docPr descr="{SECRET}"/>')),
    "docx property": (
        None,
        lambda: word_with(lambda made, _: _set(made.core_properties, "comments")),
    ),
    "docx footnote": (
        None,
        lambda: with_parts(word(), {"word/footnotes.xml": f'<w:p xmlns:w="w">{_RUN}</w:p>'}),
    ),
    "docx embedded file": (
        None,
        lambda: with_parts(word(), {"word/embeddings/o.bin": files.ole_object("a.txt", _DATA)}),
    ),
    "docx macro": (
        None,
        lambda: with_parts(word(), {"word/vbaProject.bin": files.macro(b"' " + _DATA)}),
    ),
    "docx pasted metafile": (
        None,
        lambda: with_parts(word(), {"word/media/image1.emf": files.emf(SECRET)}),
    ),
}
EXCEL = {
    "xlsx hidden sheet": (
        "sheet Pay",
        lambda: excel_with(lambda _, sheet: (sheet.write(0, 0, SECRET), sheet.very_hidden())),
    ),
    "xlsx comment": (
        "sheet Pay",
        lambda: excel_with(lambda _, sheet: sheet.write_comment(0, 0, SECRET)),
    ),
    "xlsx print header": (
        "sheet Pay",
        lambda: excel_with(lambda _, sheet: sheet.set_header(f'&C&"Arial,Bold"{SECRET}')),
    ),
    "xlsx text box": (
        "sheet Pay",
        lambda: excel_with(lambda _, sheet: sheet.insert_textbox(1, 1, SECRET)),
    ),
    "xlsx chart": ("sheet Pay", lambda: excel_with(_excel_chart)),
}
SLIDES = {
    "pptx slide": ("slide 2", lambda: slides_with(lambda _, one: _set(one.shapes.title, "text"))),
    "pptx notes": (
        "slide 2",
        lambda: slides_with(lambda _, one: _set(one.notes_slide.notes_text_frame, "text")),
    ),
    "pptx table": (
        "slide 2",
        lambda: slides_with(
            lambda _, one: _set(
                one.shapes.add_table(1, 2, 0, 0, 10**7, 10**6).table.cell(0, 1), "text"
            )
        ),
    ),
}
OTHERS = {
    "xlsx far cell": (
        "sheet Pay",
        lambda: excel_with(lambda _, sheet: sheet.write(2**20 - 1, 2**14 - 1, SECRET)),
    ),
    "xlsx formula": (
        "sheet Pay",
        lambda: excel_with(lambda _, sheet: sheet.write(0, 0, f'=IF(B1,"{SECRET}",0)')),
    ),
    "xlsx custom property": (
        None,
        lambda: excel_with(lambda book, _: book.set_custom_property("Note", SECRET)),
    ),
    "xlsb cell": ("sheet Pay", lambda: files.xlsb([("Li", SECRET)])),
    "xlsb comment": ("sheet Pay", lambda: files.xlsb(comment=SECRET)),
    "xlsb print header": ("sheet Pay", lambda: files.xlsb(header=SECRET)),
    "pptx chart": ("slide 2", lambda: slides_with(_slide_chart)),
    "pptx layout": (
        None,
        lambda: slides_with(lambda deck, _: _set(deck.slide_layouts[0].shapes[0], "text")),
    ),
    "pptx picture": (
        "slide 2",
        lambda: slides_with(lambda _, one: one.shapes.add_picture(_screenshot(), 0, 0)),
    ),
    "RTF body": (None, lambda: files.rtf(SECRET)),
    "RTF comment": (None, lambda: files.rtf(SECRET, r"{\*\annotation %s}")),
    "RTF unknown destination": (None, lambda: files.rtf(SECRET, r"{\*\anything %s}")),
    "RTF embedded file": (None, _rtf_object),
    "OFD": ("page 2", lambda: files.ofd("你好", SECRET)),
    "OFD attachment": (None, lambda: files.ofd("你好", **{"Doc_0/Attachs/a": word(SECRET)})),
    "XPS": ("page 2", lambda: files.xps("Hello.", SECRET)),
    "EPUB": (None, lambda: zipped({"META-INF/container.xml": "<a/>", "a.xhtml": _page(SECRET)})),
    "PDF annotation": ("page 2", lambda: pdf_with(lambda page: page.textAnnotation(SECRET))),
    "PDF form field": (
        "page 2",
        lambda: pdf_with(lambda page: page.acroForm.textfield(value=IN_ENGLISH, maxlen=200)),
    ),
    "PDF property": (None, lambda: pdf_with(lambda page: page.setSubject(SECRET))),
    "PDF custom property": (None, _pdf_custom_property),
    "PDF before an edit": (None, _pdf_edited),
    "PDF XFA form": (None, _pdf_xfa),
    "xlsx protected from change": ("sheet Pay", _protected_from_change),
    "WMF": (None, lambda: files.wmf(SECRET)),
    "JBIG2": (None, lambda: files.jbig2(picture(IN_ENGLISH))),
    "WebP": (None, lambda: saved(picture(IN_ENGLISH), "WEBP")),
    "BMP": (None, lambda: saved(picture(IN_ENGLISH), "BMP")),
    "PDF seal": ("page 1", _pdf_seal),
    "PDF picture that is covered": ("page 2", lambda: pdf_with(_covered_among_icons)),
    "HTML watermark": (None, lambda: _page(f'<!--[if vml]><v:textpath string="{SECRET}"/>-->')),
    "deflated diagram": (None, _diagram),
    "GBK line in a UTF-8 log": (
        None,
        lambda: "服务启动完成\n".encode() * 99 + SECRET.encode("gbk"),
    ),
    "PDF attachment": (None, _pdf_attachment),
    "PDF picture beside text": (
        "page 2",
        lambda: pdf_with(lambda page: page.drawImage(ImageReader(_screenshot()), 9, 9, 560, 48)),
    ),
    "HTML attribute": (None, lambda: _page(f'<img alt="{SECRET}">')),
    "HTML that is not displayed": (None, lambda: _page(f"<p hidden>{SECRET}</p>")),
    "zero-width characters": (None, lambda: HIDERS["Zero-width bits"][1]("Hello.", _DATA).encode()),
    "HTML comment": (None, lambda: _page(f"<!-- {SECRET} -->")),
    "HTML data: URI": (None, lambda: _page(f'<a href="data:text/plain,{quote(SECRET)}">')),
    "HTML data: URI of a picture": (
        None,
        lambda: _page(f'<img src="data:image/png;base64,{_base64(png(IN_ENGLISH))}">'),
    ),
    "CSV": (None, lambda: f'name;note\nLi;"{SECRET}"\n'.encode("gbk")),
    "JSON": (None, lambda: json.dumps({"note": SECRET}).encode()),
    "XML": (None, lambda: f"<a><b>{SECRET}</b></a>".encode("ascii", "xmlcharrefreplace")),
    "source code": (None, lambda: f"import os\n\n# {SECRET}\nos.exit(0)\n".encode()),
    "7z": (None, lambda: files.seven_zipped({"a.txt": _DATA})),
    "rar": (None, lambda: files.rarred({"a.txt": _DATA})),
    "tar.bz2": (None, lambda: bz2.compress(files.tarred({"a.txt": _DATA}))),
    "second stream of a gzip": (None, lambda: gzip.compress(b"Hello.\n") + gzip.compress(_DATA)),
    "xz in 7z in zip": (
        None,
        lambda: zipped({"a": files.seven_zipped({"b": lzma.compress(_DATA)})}),
    ),
    "zip in front of a zip": (None, lambda: zipped({"a": SECRET}) + zipped({"b": "Hello."})),
    "zip after a PNG": (None, lambda: png("") + zipped({"a.txt": SECRET})),
    "rar after a JPEG": (None, lambda: saved(picture(""), "JPEG") + files.rarred({"a": _DATA})),
    "text after a GIF": (None, lambda: saved(picture(""), "GIF") + _DATA),
    "7z after a PDF": (None, lambda: pdf("Hello.") + files.seven_zipped({"a": _DATA})),
    "PNG note": (None, _png_note),
    "white on transparent": (None, lambda: png(IN_ENGLISH, ground=(0, 0, 0, 0), ink="white")),
    "scan on its side": (None, lambda: saved(picture(IN_ENGLISH).rotate(90, expand=True), "PNG")),
    "end of a long screenshot": (
        None,
        lambda: png(IN_ENGLISH, size=(1000, 12_000), at=(9, 11_900)),
    ),
    "frame of a GIF": (None, _film),
    "second page of a fax": (
        "page 2",
        lambda: saved(picture(""), "TIFF", save_all=True, append_images=[picture(IN_ENGLISH)]),
    ),
}
EVERYWHERE = MAIL | WORD | WORD_XML | EXCEL | SLIDES | OTHERS
