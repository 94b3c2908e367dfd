"""Text as the terms that are compared: stems of English words, and characters and their pairs for Chinese."""

import functools
import re
import unicodedata
from itertools import pairwise

_UNSPACED = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\U00020000-\U0003134f"  # kana and Chinese characters
_PIECES = re.compile(rf"([{_UNSPACED}]+)|([^\W_{_UNSPACED}]+)(?:['’](?:s|t|d|m|re|ve|ll)\b)?")
_FILLER = """
a about after all also am an and any are as at be been before being both but by can could did do does don each for from
get had has have he her here him his how i if in into is it its just let me might must my need no not of on onto or our
please s she should so some such than that the their them then there these they this those to too us use used user using
very via want was we were what when where whether which while who why will with would you your
的 了 吗 呢 吧 啊 我 你 他 她 它 们 请 帮 把 给 是 在 和 与 或 这 那 个 一 下 些 么
"""
_SKIPPED = frozenset(_FILLER.split())


def terms_of(text: str) -> list[str]:
    terms = []
    for unspaced, word in _PIECES.findall(unicodedata.normalize("NFKC", text).casefold()):
        if unspaced:
            terms += [each for each in unspaced if each not in _SKIPPED]
            terms += [a + b for a, b in pairwise(unspaced) if a not in _SKIPPED or b not in _SKIPPED]
        elif word not in _SKIPPED:
            terms.append(_stem(word[:64]))
    return terms


@functools.lru_cache(50_000)
def _stem(word: str) -> str:
    from snowballstemmer.english_stemmer import EnglishStemmer

    return str(EnglishStemmer().stemWord(word))  # one for each word, since threads cannot share one
