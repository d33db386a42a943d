"""Whether a quote is in a text. Typography, spacing, case and markup may differ; nothing else."""

import html
import re
import unicodedata
from functools import lru_cache

_SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻"
_UNSPACED_SCRIPTS = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_LETTER = rf"[^\W\d_{_UNSPACED_SCRIPTS}]"
_TYPOGRAPHY = str.maketrans(
    dict.fromkeys("‘’‚‛ʼ′´", "'")
    | dict.fromkeys("‐‑‒–−", "-")
    | dict.fromkeys("\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff", "")
    | {"⁄": "/", "™": "", "®": ""}
    | {fraction: f" {fraction}" for fraction in "¼½¾⅓⅔⅛⅜⅝⅞"}
)
_MARKUP = [
    (re.compile(pattern, re.MULTILINE), replacement)
    for pattern, replacement in (
        (r"\\(?=[^\w\s]|_)", ""),
        (r"\[([^\[\]\n]*)\]\((?:https?://|[/#])[^()\s]*\)", r"\1"),
        # Folding alone would turn ten to the sixth into 106.
        (rf"<sup>(?=[-\d])|(?<![{_SUPERSCRIPTS}])(?=[{_SUPERSCRIPTS}])", "^"),
        (r"</?(?:a|b|i|u|s|em|strong|span|code|mark|sub|sup|del)(?: [^<>\n]{0,300})?>", ""),
        (r"<br ?/?>|</?p>|^[ \t]*>+(?= )", " "),
        (r"(?<=\d)\*(?=\d)", "×"),
        (r"[*_`]+|~~", ""),
    )
]
_TOKEN = re.compile(
    rf"""
      (?: (?<![\w\-.,)"”'%]) - [$€£¥]? )?                # a minus sign, not a dash
      (?: (?<![\w.)"”']) \. )? \d+ (?: [.,:/] \d+ )*     # and its number, with all of its parts
    | (?: non- | un- | anti- )? {_LETTER}+ (?: '(?!s\b) {_LETTER}+ )* \#?
    | [^\s\-—―.,;:!?'"“”„‟«»‹›()\[\]{{}}|\#/\\•·。、「」『』]
    """,
    re.VERBOSE,
)
_BROKEN_WORD = re.compile(r"(?<=[^\W\d])-[ \t]*\r?\n\s*(?=[^\W\d])")
_FOOTNOTE = re.compile(r"\\?\[(?:\d{1,3}|[a-z]|citation needed)\\?\]")


def has_words(quote: str) -> bool:
    return bool(_tokens(quote).strip())


def is_in(quote: str, text: str) -> bool:
    wanted = _tokens(quote)
    return bool(wanted.strip()) and any(wanted in reading for reading in _readings(text))


@lru_cache(maxsize=64)
def _readings(text: str) -> list[str]:
    """A reader joins words that a line's end broke, and may pass over the marks of footnotes."""
    return [_tokens(each) for each in {text, _FOOTNOTE.sub("", _BROKEN_WORD.sub("", text))}]


def _tokens(text: str) -> str:
    """The words, numbers and symbols, each between spaces so that only whole ones match."""
    text = html.unescape(text).translate(_TYPOGRAPHY)
    for pattern, replacement in _MARKUP:
        text = pattern.sub(replacement, text)
    text = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY).casefold()
    return f" {' '.join(_TOKEN.findall(text))} ".replace("non-", "non")
