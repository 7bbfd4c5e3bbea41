"""Credentials known by their shape: private keys, and tokens with a vendor's prefix."""

import re
import string
from collections.abc import Iterator

from .spans import Span, matches

_PRIVATE_KEY = re.compile(
    r"""-----BEGIN[A-Z0-9 ]{0,20}PRIVATE[ ]KEY[A-Z ]{0,10}-----
    (?:(?:(?!-----).){0,20000}+-----END[A-Z0-9 ]{0,40}-----|(?:(?:\s|\\n){0,40}[A-Za-z0-9+/=]{16,})*+)""",
    re.X | re.S,
)
_TOKEN = re.compile(
    r"""(?<![A-Za-z0-9])(?:
        sk-(?=[\w-]{0,80}?(?:[A-Z]|[a-z\d]{16}|\d{4}))[\w-]{20,} | [sr]k_(?:live|test)_\w{10,} | whsec_\w{16,}
      | gh[pousr]_[A-Za-z0-9]{20,} | github_pat_\w{20,} | gl(?:pat|rt|dt|ptt)-[\w-]{16,}
      | xox[a-z]-[\w-]{10,} | xapp-[\w-]{10,} | (?:AKIA|ASIA)[A-Z0-9]{16} | AIza[\w-]{30,} | ya29\.[\w.-]{20,}
      | (?:hf|npm|gsk|do[opr]_v1|shp(?:at|ss|ca)|r8|sbp|lin_api|ntn|secret|glsa|sk)_[A-Za-z0-9]{24}\w*
      | (?:xai|pplx|tvly|key)-[A-Za-z0-9]{30,} | pypi-[\w-]{40,} | hv[sb]\.[\w-]{24,} | dapi[a-f0-9]{32}
      | (?:GOCSPX-|dckr_pat_|tskey-|AGE-SECRET-KEY-|sq0(?:atp|csp)-|PMAK-|ATATT3)[\w=-]{20,}
      | SG\.[\w-]{16,80}\.[\w-]{16,} | eyJ[\w-]{8,500}+\.[\w-]{8,}+(?:\.[\w-]{8,})* | (?:bot)?\d{8,10}:AA[\w-]{30,}
      | (?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/[\w/-]{20,}
    )""",
    re.X,
)
# Every token lies in a long run of these characters. With each turned into `x`, such runs are quick to find.
_TOKEN_CHARACTERS = (string.ascii_letters + string.digits + "_-.:/=").encode()
_RUNS = bytes(ord("x") if byte in _TOKEN_CHARACTERS else ord(" ") for byte in range(256))
_LONG_RUN = re.compile(b"x" * 15 + b"x*")


def shaped(text: str) -> Iterator[Span]:
    yield from (key.span() for key in matches(_PRIVATE_KEY, text, "-----BEGIN"))
    for run in _LONG_RUN.finditer(text.encode("ascii", "replace").translate(_RUNS)):
        for token in _TOKEN.finditer(text, *run.span()):
            yield token.span()
