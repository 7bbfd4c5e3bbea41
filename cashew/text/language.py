"""How much of a text an English-only model cannot read. Such a model finds any two texts of one language alike."""

from cashew.text.words import STOP, words

HALF_READ = 0.6  # of a European language it still knows names and many stems
# Common short words of German, French, Spanish, Portuguese, Italian and Dutch, without accents.
_OTHER_WORDS = frozenset(
    """der die das den dem ein eine einen und ist nicht wie wer wann wird mit mir ich wir zum zur fur auf von
    le la les un une des du de est et que qui quel quelle pour dans pas je nous moi sur avec
    el los las una del es por para como cual donde con en um uma nao com em
    il gli che di della sono non het een van ik niet hoe wat voor""".split()
)


def foreign_share(text: str) -> float:
    said = set(words(text))
    if len(said & _OTHER_WORDS) > max(len(said & STOP), 1):
        return HALF_READ
    if text.isascii():
        return 0.0
    letters = [character for character in text if character.isalnum()]
    latin = sum(c < "\u0370" or "\u1e00" <= c <= "\u1eff" for c in letters)
    other = len(letters) - latin + 2 * sum(c >= "\u2e80" for c in letters)  # a Chinese character is worth three
    return other / (other + latin) if letters else 1.0
