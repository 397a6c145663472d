"""Compiling numba kernels: serial, free of the GIL, and cached where a folder can be written."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    try:
        return cast(Function, numba.njit(function, cache=True, nogil=True))
    except RuntimeError:  # a read-only install: compile again in each process
        return cast(Function, numba.njit(function, nogil=True))
