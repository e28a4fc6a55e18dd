"""What a query asks for, in each language."""

from __future__ import annotations

from dataclasses import dataclass

from crawlproject.outputs.search.words import parts_of, plain, terms_of, words_in

_MOST_WORDS = 64
_FILLER_WEIGHT = 0.1
# What frames a question and says nothing of its subject. Pages seldom have "I" or "my", so rarity would overrate them.
_FILLER_LISTS = {
    "en": """a about am an and any anything are as at be been being but by can could d did do does doesn doing don for
        from had has have he her his how i if in into is isn it its just ll m may me might much must my of on or our
        please re s shall she should so some someone something t than that the their them then there these they this
        those to us ve was we were what when where whether which who whom whose why will with would you your""",
    "de": """als am an auf aus bei bin das dass dem den der des die du ein eine einem einen einer es fur gibt habe hat
        ich im in ist kann konnen man mein meine meinen mich mir mit muss oder sich sie sind soll und von wann warum was
        welche welchem welchen welcher welches wenn wer werden wie wir wird wo zu zum zur""",
    "es": """a al como con cual cuales cuando cuanto de debo del donde el en es esta hay la las lo los me mi mis o para
        por puede puedo que quien se si son su un una y yo""",
    "fr": """a ai au aux avec ce combien comment d dans de des dois du en est et faut il j je l la le les ma me mes mon
        on ou par peut peux pour pourquoi puis qu quand que quel quelle quelles quels qui quoi se si sont sur un une""",
    "it": """a al che chi come con cosa da dei del della devo di dove e gli i il in l la le lo mi mia mio o per perche
        posso puo qual quale quali quando quanto se si sono un una""",
    "nl": """als dat de die een en er het hoe hoeveel ik in is kan kun met mijn moet of om op te van voor waar waarom
        wanneer wat welk welke wie zijn""",
    "pt": """a ao as com como da de devo do e em eu meu minha na no o onde os ou para pode por posso quais qual quando
        quanto que quem se sao um uma""",
    "ru": """а в где для если зачем и из или к как какая какие какои когда кто ли мне могу мои можно на о по почему с
        сколько у что чтобы это я""",
}
_FILLERS = {language: frozenset(words.split()) for language, words in _FILLER_LISTS.items()}


@dataclass(frozen=True, slots=True)
class Query:
    words: tuple[str, ...]  # in order
    is_question: bool  # so a page need not have all of them

    def weight(self, word: str, language: str) -> float:
        return _FILLER_WEIGHT if self.is_question and plain(word) in _FILLERS.get(language, ()) else 1.0

    def words_by_term(self, language: str) -> dict[str, str]:
        return {term: word for word in reversed(self.words) for term in terms_of(word, language)}


def read_query(text: str) -> Query:
    """A question has a question mark, or five words, or three of which one only frames it."""
    words = words_in(text)
    is_framed = any(plain(word) in fillers for word in words for fillers in _FILLERS.values())
    is_question = text.rstrip().endswith(("?", "？", "؟")) or len(words) >= (3 if is_framed else 5)
    parts = [part for word in words for part in parts_of(word) if plain(part)]
    return Query(tuple(parts[:_MOST_WORDS]), is_question)
