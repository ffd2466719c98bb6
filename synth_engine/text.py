"""Turning a file's bytes into text."""

from bs4 import UnicodeDammit


def decode(data: bytes) -> str:
    """UTF-8, UTF-16 with a byte order mark, or what Excel saves on Western Windows."""
    return UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
