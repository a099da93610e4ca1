"""Decorators that compile rules with Numba, and the key under which the result is cached."""

import functools
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import overload

from dialog_common.numba_cache import create_dispatcher
from dialog_common.source_digest import compute_source_digest

# Rules never allocate, so Numba's reference counting would only cost time.
_OPTIONS = {"_nrt": False, "error_model": "numpy"}
_PACKAGE_DIRECTORY = Path(__file__).parents[1]
_SHARED_SOURCES = [_PACKAGE_DIRECTORY / "core", _PACKAGE_DIRECTORY / "engine"]


def compiled[Function: Callable[..., Any]](function: Function) -> Function:
    """Mark a rule: it runs as machine code when called from an entry point, and as Python when called from Python.

    :param function: the rule.
    """
    overload(function, jit_options=_OPTIONS, strict=False)(lambda *args: function)
    return function


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """Like `compiled`, for a small rule that is always inlined into its callers.

    :param function: the rule.
    """
    overload(function, jit_options={**_OPTIONS, "forceinline": True}, strict=False)(lambda *args: function)
    return function


def inlined_with_overflow[Function: Callable[..., Any]](function: Function) -> Function:
    """Like `inlined`, for a rule whose unsigned arithmetic overflows by design.

    :param function: the rule.
    """
    unchecked = np.errstate(over="ignore")(function)
    overload(unchecked, jit_options={**_OPTIONS, "forceinline": True}, strict=False)(lambda *args: function)
    return unchecked


def entry_point[Function: Callable[..., Any]](function: Function) -> Function:
    """Let Python call compiled rules. The first call fixes the argument types, and compiles or loads the code.

    :param function: a function that calls rules.
    """
    dispatcher = None

    @functools.wraps(function)
    def call_dispatcher(*args: Any) -> Any:
        nonlocal dispatcher
        if dispatcher is None:
            dispatcher = compile_function(function, args, sys.modules[function.__module__])
        return dispatcher(*args)

    return cast(Function, call_dispatcher)


def compile_function(function: Any, args: Sequence[Any], module: ModuleType) -> Any:
    """Return a dispatcher with one signature. Its cache entry is valid until a source file of the task changes.

    :param function: the function to compile.
    :param args: example arguments, whose types become the signature.
    :param module: a module of the task whose rules `function` calls.
    """
    if numba.config.DISABLE_JIT:
        return function
    signature = tuple(numba.typeof(arg) for arg in args)
    task_directory = _find_task_directory(module)
    cache_key = f"{module.__name__} {_compute_task_digest(task_directory)} {signature}"
    dispatcher = create_dispatcher(function, cache_key, no_cfunc_wrapper=True, **_OPTIONS)
    with event.install_listener("numba:compile", _CompileListener(task_directory.name)):
        dispatcher.compile(signature)
    dispatcher.disable_compile()
    return dispatcher


def bypass_dispatch(dispatcher: Any) -> Callable[..., Any]:
    """Return the compiled function without Numba's type dispatch, which costs more than a step.

    :param dispatcher: a result of `compile_function`. The caller guarantees the argument types.
    """
    return dispatcher if numba.config.DISABLE_JIT else dispatcher.get_overload(dispatcher.signatures[0])


def _find_task_directory(module: ModuleType) -> Path:
    """Return the root package of a shipped task, or else the directory of `module`."""
    path = Path(str(module.__file__))
    if path.is_relative_to(_PACKAGE_DIRECTORY):
        return _PACKAGE_DIRECTORY / path.relative_to(_PACKAGE_DIRECTORY).parts[0]
    return path.parent


@functools.cache
def _compute_task_digest(directory: Path) -> str:
    # A directory that is not a package can be a home directory, which is too large to search recursively.
    is_package = (directory / "__init__.py").exists()
    sources = [directory] if is_package else sorted([*directory.glob("*.py"), *directory.glob("*.json")])
    return compute_source_digest([*sources, *_SHARED_SOURCES])


class _CompileListener(event.Listener):
    def __init__(self, task_name: str) -> None:
        self._task_name = task_name

    def on_start(self, _: object) -> None:
        _print_compile_notice(self._task_name)

    def on_end(self, _: object) -> None:
        pass


@functools.cache
def _print_compile_notice(task_name: str) -> None:
    print(f"Compiling {task_name}; later runs load it from a cache.", file=sys.stderr, flush=True)
