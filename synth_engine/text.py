"""Turning a file's bytes into text."""

UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16")
# What Excel saves as "CSV" on Windows in Europe, Japan, Korea and China.
_WINDOWS = ("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp932", "cp949", "gb18030")
# Digits and separators say nothing of a language, and in a table they drown the words that do.
_WORDS_ONLY = bytes.maketrans(bytes(range(64)), b" " * 64)


def encoding_of(data: bytes) -> str:
    from chardet import detect

    found = detect(
        data.translate(_WORDS_ONLY),
        max_bytes=len(data) + 1,
        include_encodings=UNICODE + _WINDOWS,
        compat_names=False,
    )
    return found["encoding"] or "utf-8"


def decode(data: bytes) -> str:
    return data.decode(encoding_of(data), "replace")
