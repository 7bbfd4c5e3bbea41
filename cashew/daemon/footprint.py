"""Keeping the daemon small. glibc holds on to freed memory, in a pool for each thread, unless it is told not to."""

import ctypes

M_ARENA_MAX = -8
_libc = ctypes.CDLL(None)
_is_glibc = hasattr(_libc, "malloc_trim")


def use_one_pool() -> None:
    if _is_glibc:
        _libc.mallopt(M_ARENA_MAX, 1)


def give_back() -> None:
    if _is_glibc:
        _libc.malloc_trim(0)
