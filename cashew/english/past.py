"""Whether a prompt asks about earlier sessions, and for which: the last, those of a time, or those on a subject."""

import re
from dataclasses import dataclass
from datetime import datetime

from cashew.text.dates import WEEKDAYS, Period, find_period
from cashew.text.sentences import sentences
from cashew.text.words import CHATTER, content_words, expand_contractions

ENDS = 400  # characters; in a long prompt the question comes first or last
_SESSION = r"(?:sessions?|conversations?|chats?|threads?|discussions?)"
_DID = (
    r"(?:\w{2,}ed|did|had|made|wrote|ran|hit|saw|found|got|set|put|built|chose|went|left|said|told|took|gave|broke"
    r"|spent|came|kept|cut|split|rewrote|thought|met|dealt|dug|were|was)"
)
_EARLIER = (
    r"(?:last time|the other (?:day|week|night)|a (?:while|bit) (?:ago|back)|(?:days?|weeks?|months?) (?:ago|back)"
    r"|previously|in the past|back then|earlier|before(?=[?.,]|$)|recently|lately|once(?=[?.,]|$))"
)
_WHERE_WE_STOPPED = re.compile(
    r"\bwhere (?:was|were|am|are) (?:i|we)\b(?! (?:supposed|going|meant|\w+ing)\b)"
    r"|\b(?:le(?:ft|ave)|leaving) (?:it |things )?off\b"
    r"|\bwhere (?:did |had |have )?(?:i|we|you) (?:last )?(?:stop|stopped|get (?:up )?to|got (?:up )?to|end up"
    r"|leave|left|land|pause|finish)\b"
    r"|\bwhat (?:was|were|have|had) (?:i|we|you) (?:been |last )?(?:working|doing|up to|in the middle|busy|on\b)"
    r"|\b(?:catch|fill) me (?:back )?(?:up|in)\b|\b(?:bring|get) me (?:back )?up to (?:speed|date)"
    r"|\bhow far (?:did|had) (?:i|we)"
    r"|\b(?:last|latest|most recent) thing (?:that )?(?:i|we|you)\b|\bpick (?:it |things |back "
    r"|this )*up (?:from|where)"
    r"|\bwhat (?:is|was) (?:still )?(?:left|open|outstanding|unfinished|pending|remaining) from\b"
    r"|\bwhere (?:do|did) (?:things|we) stand"
    r"|\b(?:i am|im|we are) back\b.{0,30}\b(?:status|state|next|left|where|what)\b"
    rf"|\b(?:last|previous|latest|most recent|yesterday's) {_SESSION}\b(?! (?:id|file|dir\w*|cookie|token"
    r"|message|name)s?\b)"
    r"|\bwhat did (?:i|we) (?:do|work on|get done|finish) last\b|\b(?:continue|resume|carry on) (?:from"
    r"|with what|what) (?:last|yesterday|i was|we were)"
)
_ABOUT_THE_PAST = re.compile(
    r"\b(?:how|why|what|when|where|which|who)\b(?: [\w'`./-]+){0,6}? (?:did|had|have|were|was) (?:not )?(?:we"
    r"|i)\b(?! (?:do|done|doing) wrong)"
    r"|\b(?:did|had|have|were|was) (?:not )?(?:we|i) (?:not )?(?:ever|already|once|previously)\b"
    r"|\b(?:did|have|had) not (?:we|i)\b"
    r"|^(?:so,? |and |wait,? |btw,? )?(?:did|have|had) (?:we|i)\b|\b(?:what|which|who) (?:was|were) (?:the|that"
    r"|those|our|my|your)\b"
    rf"|\bwhat(?: [\w'`./-]+){{0,4}} did you (?:suggest|recommend|propose|say|tell|find|conclude|end up|come up)"
    r"|\b(?:that|the) time (?:when |that )?(?:we|i|you|the|it|my|our)\b|\bback when\b|\bremind me\b(?! to\b)"
    r"|\brefresh my memory"
    r"|(?:\byou |^)(?:remember|recall) (?:when|how|what|why|which|where|who|if|whether"
    r"|that (?:time|\w+ (?:we|i|you|where|with))|the \w+ (?:we|i|you))\b"
    r"|\b(?:do|can) you (?:remember|recall)\b.*\?|\bi (?:forget|forgot|can not remember|do not remember"
    r"|can not recall) (?:how|what|why|which|where|whether|if)\b"
    rf"|\b(?:earlier|prior|past|old|other|previous) {_SESSION} (?:about|on|where|when|we|i)\b"
    rf"|\b(?:in|from) (?:an? |our |my )(?:earlier|prior|past|old|previous|other) {_SESSION}"
    rf"|\b(?:the|that|which) {_SESSION} (?:where|when|in which) (?:we|i|you)\b|\bwhat happened\b|\blast time\b"
    r"|\bthe other (?:day|week)\b"
    rf"|\b(?:we|i|you) (?:had |have )?{_DID}\b[^.?!]{{0,100}}\b{_EARLIER}|\b(?:we|i) (?:discussed|talked about"
    r"|went over|looked into)\b"
)
_NOW = re.compile(r"\b(?:this|these|here|just|now|that\W*$|it\W*$)")
_RECALLING = r"remind me|remember|recall|refresh my memory|i forg[eo]t"
_ASKS = re.compile(
    rf"\?|^(?:(?:so|and|ok|wait|btw|hey),? )?(?:what|how|why|when|where|which|who"
    rf"|did|have|show|list|tell|find|summari[sz]e|recap|give)\b"
    rf"|\b(?:{_RECALLING})\b"
)
_NOT_THIS_SESSION = re.compile(rf"\b(?:{_EARLIER}|{_RECALLING}|ever\b|that time|back when|{_SESSION}\b)")
_PAST_TENSE = re.compile(
    rf"\b(?:we|i|you) (?:have |had )?{_DID}\b|\b(?:did|was|were|happened|done|work|{_SESSION})\b"
)
# Words that only say that the past is asked about.
_FRAME = frozenset(
    """last latest recent recently lately previous previously earlier prior past ago back time times
    session sessions conversation conversations chat chats discussion thread remind remember recall
    refresh memory forget forgot ever already before happened leave left leaving off stop stopped pause
    pick picking catch fill bring speed date far end ended land work worked working thing things stuff
    middle busy discuss discussed talk talked went recap summarize summarise summary tell show list give
    find resume project repo repository still open outstanding unfinished pending remaining stand finish
    finished accomplish accomplished achieve progress other while week month yesterday today exactly
    actually anyway quick quickly together ve spent spend change changed made make status state""".split()
) | frozenset(WEEKDAYS)


@dataclass(frozen=True)
class PastQuestion:
    subject: str  # empty if it asks only about a time, or about where the work stopped
    period: Period | None
    wants_state: bool  # it asks where things stood, and not for a detail
    is_certain: bool = True  # otherwise it may be about the present session


def past_question(prompt: str, now: datetime, in_mid_session: bool = False) -> PastQuestion | None:
    """Only a sentence that asks counts. In mid-session, "did we push?" is about the last few minutes."""
    text = prompt if len(prompt) <= 2 * ENDS else f"{prompt[:ENDS]}\n{prompt[-ENDS:]}"
    for sentence in (sentence for line in text.split("\n") for sentence in sentences(line)):
        plain = re.sub(r"\b(what|where|how)s\b", r"\1 is", expand_contractions(sentence).lower())
        plain = re.sub(r"\b(what|where|how|why)'?d\b", r"\1 did", plain)
        period = find_period(re.sub(rf"\bon (?=(?:{'|'.join(WEEKDAYS)})\b)", "this ", plain), now)
        asks = bool(_ASKS.search(plain))
        stopped = bool(_WHERE_WE_STOPPED.search(plain)) and (asks or len(prompt) <= ENDS // 2)
        dated = bool(period and period.start <= now and asks and _PAST_TENSE.search(plain))
        if not (stopped or dated or (asks and _ABOUT_THE_PAST.search(plain))):
            continue
        is_plain = stopped or dated or bool(_NOT_THIS_SESSION.search(plain))
        if in_mid_session and not (is_plain or re.search(r"\b(?:why|how) did\b|\bdecide", plain)):
            continue
        if _has_subject(plain, now):
            subject = prompt if len(prompt) <= ENDS // 2 else sentence
            return PastQuestion(subject, period, stopped, is_plain or not (in_mid_session or _NOW.search(plain)))
        if not (stopped or period) and _has_subject(prompt, now):
            return PastQuestion(prompt, None, False, is_plain)  # "The export times out. Have we seen that before?"
        if stopped or period or (re.search(r"\b(?:we|i|last time)\b", plain) and not _NOW.search(plain)):
            return PastQuestion("", period, True)
    # Before a session has done anything, a short "why was…" can only be about an earlier one.
    plain = text.lower()
    if not in_mid_session and re.fullmatch(r"(?:why|how|when) (?:was|were|did) [^\n.]{1,120}", plain):
        return None if _NOW.search(plain) else PastQuestion(prompt, None, False, False)
    return None


def _has_subject(text: str, now: datetime) -> bool:
    if period := find_period(text, now):
        text = text[: period.span[0]] + text[period.span[1] :]
    return any(word not in _FRAME and word not in CHATTER for word in content_words(text))
