"""Turning a file's bytes into text."""

UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16")
# What Excel saves as "CSV" on Windows in Europe, Japan, Korea and China.
_WINDOWS = ("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp932", "cp949", "gb18030")
# Nearly any two bytes are a Korean syllable, even those of °C, so a narrow lead is not enough.
_SURELY_KOREAN = 0.1
# Digits and separators say nothing of a language, and in a table they drown the words that do.
_WORDS_ONLY = bytes.maketrans(bytes(range(64)), b" " * 64)


def encoding_of(data: bytes) -> str:
    from chardet import detect_all

    ranked = detect_all(
        data.translate(_WORDS_ONLY),
        ignore_threshold=True,
        max_bytes=len(data) + 1,
        include_encodings=UNICODE + _WINDOWS,
        compat_names=False,
    )
    likely = (g for g in ranked if g["encoding"] != "cp949" or g["confidence"] > _SURELY_KOREAN)
    return next((guess["encoding"] for guess in likely), None) or "utf-8"


def decode(data: bytes) -> str:
    return data.decode(encoding_of(data), "replace")
