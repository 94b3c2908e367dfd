"""Words that name a total. They only support the arithmetic, which works without them."""

import re
from collections.abc import Callable, Sequence

_TOTAL = (
    r"(sub-?|sous-|grand )?tota+(l[es]?|ux|is|les|lt)|sums?|summ[ae]|somm[ae]|s[ou]ma|overall|all|alle|"
    r"(zwischen|gesamt|end)summe|(gesamt|teil)?ergebnis|gesamt|insgesamt|zusammen|ensemble|i alt|yhteensä|razem|ogółem|"
    r"celkem|spolu|összesen|ukupno|toplam|jumlah|tổng( cộng)?|σύνολο|σ|итого?|всего|всього|разом|общо|"
    r"[合总總小][计計]|総計|[합소총]계|รวม|कुल|المجموع|الإجمالي|סה\"כ"
)
_STATISTIC = re.compile(
    r"average|avg|mean|median|minimum|maximum|durchschnitt|mittelwert|ø|moyenne|promedio|média|gemiddelde|"
    r"średnia|среднее|平均值?|st(d|andard)?\.? ?dev(iation|\.?[sp])?|variance|standardabweichung|écart[- ]type",
    re.IGNORECASE,
)
# These are also people's names and everyday words, so the figure has to bear them out.
_MEASURES: dict[str, Callable[[Sequence[float]], float]] = {
    **dict.fromkeys(("min", "lowest"), min),
    **dict.fromkeys(("max", "highest"), max),
    **dict.fromkeys(("count", "n", "rows", "records", "anzahl", "nombre"), len),
}
_ONLY_TOTAL = re.compile(_TOTAL, re.IGNORECASE)
_WITH_TOTAL = re.compile(rf"\b(?:{_TOTAL})\b", re.IGNORECASE)


def is_total(label: str) -> bool:
    return bool(_ONLY_TOTAL.fullmatch(label.strip(":.*= ")))


def mentions_total(label: str) -> bool:
    return len(label) < 80 and bool(_WITH_TOTAL.search(label))


def is_statistic(label: str) -> bool:
    return bool(_STATISTIC.fullmatch(label.strip(":.*= ")))


def measure(label: str) -> Callable[[Sequence[float]], float] | None:
    return _MEASURES.get(label.strip(":.*= ").lower())
