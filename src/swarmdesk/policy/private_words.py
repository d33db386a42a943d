"""Telling whether a search would carry out something that the model took from private data."""

import re
from collections.abc import Callable, Iterable, Iterator
from urllib.parse import unquote

RUN_OF_WORDS = 6
LONG_NUMBER = 6
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
"""Thai, Lao, Burmese, Khmer, Japanese and Chinese, whose words no space divides."""
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_WIDE_SIGN = re.compile("[\u3040-\u30ff\u3400-\u9fff]")
_UNSPACED_SIGN = re.compile(f"[{_UNSPACED}]")
_MAIL_ADDRESS = re.compile(r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63})+")
_STREET = re.compile(
    r"\b\d{1,5}\w? (?:\w+ ){1,3}"
    r"(?:street|st|road|rd|avenue|ave|lane|ln|drive|way|close|court|place|terrace|boulevard)\b"
    r"|\b(?:rua|rue|calle|via|avenida) (?:\w+ ){1,4}\d{1,4}\b|\b\d{1,4} rue \w+ \w+"
    r"|\b\w{1,30}(?:strasse|gasse|weg|straat|gatan) \d{1,4}\b"
)
_DATE_OR_YEAR = re.compile(
    r"\b(?:19|20)\d\d-\d\d-\d\d\b|\b\d\d?[./]\d\d?[./](?:19|20)\d\d\b|\b20\d\d[ /-]20\d\d\b"
)
_NUMBER = re.compile(r"\d(?:[ .,/()-]{0,2}\d)+")
_TOKEN = re.compile(r"[\w+/=-]{12,}")
_PASSWORD = re.compile(
    r"\b(?:pass(?:word|code|phrase)|pin|secret|token)(?: is:?|:| ?=) ?(\S{4,80})"
)


def carried(query: str, private: Iterable[str], public: Iterable[str]) -> str | None:
    """What in `query` stands in a `private` text and in no `public` one, in words for the user."""
    query = unquote(query).casefold()
    hidden, known = _folded(private), _folded(public)
    words = _words(query)
    passwords = (_words(each).strip() for each in _PASSWORD.findall(hidden))
    tokens = [each for each in _TOKEN.findall(query) if len(re.findall(r"\d+", each)) > 1]
    kinds: list[tuple[str, Iterable[str], Callable[[str], str]]] = [
        ("an address", _MAIL_ADDRESS.findall(query), str),
        ("an address", _STREET.findall(words), _words),
        ("a long number", _stretches_of_digits(query), _numbers),
        ("a secret", tokens, str),
        ("a secret", [f" {each} " for each in passwords if each and f" {each} " in words], _words),
        ("a run of words", _runs_of_words(words.split()), _words),
    ]
    for kind, found, normalised in kinds:
        if pieces := list(found):
            in_private, in_public = normalised(hidden), normalised(known)
            if any(piece in in_private and piece not in in_public for piece in pieces):
                return kind
    return None


def _folded(texts: Iterable[str]) -> str:
    # Results in JSON spell their line breaks out.
    return unquote("\n".join(texts)).casefold().replace("\\n", "\n")


def _words(text: str) -> str:
    return f" {' '.join(_WORD.findall(text))} "


def _numbers(text: str) -> str:
    """Each number without its separators, so that regrouping the digits hides nothing."""
    return " ".join(re.sub(r"\D", "", number) for number in _NUMBER.findall(text))


def _stretches_of_digits(query: str) -> Iterator[str]:
    for digits in _numbers(_DATE_OR_YEAR.sub(";", query)).split():
        for start in range(len(digits) - LONG_NUMBER + 1):
            yield digits[start : start + LONG_NUMBER]


def _runs_of_words(words: list[str]) -> Iterator[str]:
    shares = [_share_of_a_word(each) for each in words]
    for start in range(len(words)):
        length = 0.0
        for end in range(start, len(words)):
            length += shares[end]
            if length >= RUN_OF_WORDS:
                yield f" {' '.join(words[start : end + 1])} "
                break


def _share_of_a_word(piece: str) -> float:
    """A Chinese or Japanese word has about two signs, and a Thai one about four."""
    if _WIDE_SIGN.match(piece):
        return 0.5
    return 0.25 if _UNSPACED_SIGN.match(piece) else 1
