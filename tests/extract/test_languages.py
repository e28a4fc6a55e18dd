"""Language tags, detection, and dates in the page's language."""

import datetime

import pytest
from babel.dates import format_date

from crawlproject.extract.html.dates import date_in
from crawlproject.extract.language import detect_language


@pytest.mark.parametrize(
    ("written", "tag"),
    [("EN_us", "en-US"), ("zh-hant-tw", "zh-Hant-TW"), ("es-419", "es-419"), ("de_DE.UTF-8", "de-DE"), ("iw", "he"),
     ("ger", "de"), ("en-uk", "en-GB"), ("fr, en", "fr"), ("de-x-AB", "de-x-ab"), ("{{lang}}", None), ("jp", None),
     ("und", None), ("x-default", None), ("English", None), ("", None)],
)  # fmt: skip
def test_a_tag_gets_its_standard_form(read, written, tag):
    assert read(f'<html lang="{written}"><p>Words').lang == tag
    assert read("Words", "text/plain", [("Content-Language", written)]).lang == tag


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("subprocess.run() の timeout argument は Popen.communicate() に渡されます。 See also TimeoutExpired.", "ja"),
        ("図書館の開館時間と休館日のお知らせ", "ja"),
        ("图书馆每天早上开门，天黑以后就关门了，欢迎大家前来借书。", "zh"),
        (
            "The Japanese word for a library is としょかん, and most towns have one that opens every morning.",
            "en",
        ),
        ("DIE BIBLIOTHEK IST JEDEN MORGEN GEÖFFNET \ud800 UND SCHLIESST AM ABEND", "de"),
    ],
)
def test_detection_tells_japanese_from_its_neighbours(text, language):
    assert detect_language(text) == language


LOCALES = """ar bg ca cs da de el en en-AU en-GB en-IN es et eu fi fr he hi hr hu id it ja ko lt lv nb nl pl
    pt pt-BR ro ru sk sl sr sr-Latn sv th tr uk vi zh zh-Hant-TW"""


@pytest.mark.parametrize("tag", LOCALES.split())
def test_a_date_is_read_as_its_locale_writes_it(tag):
    for month in range(1, 13):
        day = datetime.date(2025, month, 13 - month)
        for width in ("medium", "long", "full"):
            written = format_date(day, width, tag.replace("-", "_"))
            assert date_in(f"Ada · {written} · 4", lambda: tag) == day.isoformat(), written


FRENCH = "La bibliothèque ouvrira le samedi matin pendant tout l'été, et les enfants pourront emprunter dix livres."


@pytest.mark.parametrize(
    ("lang", "host", "shown", "published"),
    [
        ("fr", "h.test", "05/03/2025", "2025-03-05"),
        ("", "h.test", f"05/03/2025<p>{FRENCH}", "2025-03-05"),
        ("nl", "h.test", "05-03-2025", "2025-03-05"),
        ("sv", "h.test", "5/3/2025", "2025-03-05"),
        ("en", "h.test", "05/03/2025", "2025-05-03"),
        ("en", "h.io", "05/03/2025", "2025-05-03"),
        ("en", "h.co.uk", "05/03/2025", "2025-03-05"),
        ("en-GB", "h.test", "03/25/2025", "2025-03-25"),
        ("en", "h.test", "5. März 2025", "2025-03-05"),
        ("cs", "h.test", "5. listopadu 2025", "2025-11-05"),
        ("hr", "h.test", "5. listopada 2025.", "2025-10-05"),
        ("th", "h.test", "5 มีนาคม 2568", "2025-03-05"),
        ("ar", "h.test", "٥ مارس ٢٠٢٥", "2025-03-05"),
    ],
)
def test_a_pages_date_is_read_by_its_language(read, lang, host, shown, published):
    assert read(f'<html lang="{lang}"><h1>T</h1><p>{shown}', url=f"http://{host}/").published == published
