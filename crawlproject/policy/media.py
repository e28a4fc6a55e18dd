"""Media types, as far as the rules care."""


def media_type(content_type: str | None) -> str:
    """`TEXT/HTML; charset=x` gives `text/html`."""
    return (content_type or "").partition(";")[0].partition(",")[0].strip().lower()[:100]


def is_asset(media: str | None) -> bool:
    """Is it an image, a style sheet, a font, sound or video?"""
    return media is not None and media.startswith(
        ("image/", "video/", "audio/", "font/", "text/css", "application/font-", "application/x-font-",
         "application/vnd.ms-fontobject", "application/ogg")
    )  # fmt: skip
