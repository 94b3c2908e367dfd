"""For host programs that fork. The child starts afresh, and has no hold on anything that is the parent's.

After `expect_forks`, a fork waits until no other thread is inside `no_fork`, or is importing for the runner. In the
child, each descriptor that was `kept_from_forks` leads nowhere, and what was given to `in_each_child` runs.
"""

import _imp
import functools
import gc
import os
import sys
import threading
import time
import weakref
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from types import FrameType
from typing import Any, ParamSpec, Protocol, TypeVar

IMPORT_SECONDS = 30
"""The longest that a fork waits for an import, which may itself be waiting for the thread that forks."""
_GENERATOR = 0x20
"""`inspect.CO_GENERATOR`, without the cost of that import."""


class _HasDescriptor(Protocol):
    def fileno(self) -> int: ...


P = ParamSpec("P")
T = TypeVar("T")
Open = TypeVar("Open", bound=_HasDescriptor)


class _Gate:
    """Any number of threads may be inside. Enter it before taking a lock, and wait there for no other thread's work."""

    def __init__(self) -> None:
        self._state = threading.Condition()
        self._inside: Counter[int] = Counter()
        self._forks_waiting = 0

    def __enter__(self) -> None:
        thread = threading.get_ident()
        with self._state:
            while self._forks_waiting and thread not in self._inside:
                self._state.wait()
            self._inside[thread] += 1

    def __exit__(self, *_: object) -> None:
        thread = threading.get_ident()
        with self._state:
            self._inside[thread] -= 1
            if not self._inside[thread]:
                del self._inside[thread]
                self._state.notify_all()

    @contextmanager
    def alone(self) -> Iterator[None]:
        thread = threading.get_ident()
        with self._state:
            self._forks_waiting += 1
            try:
                self._state.wait_for(lambda: self._inside.keys() <= {thread})
            finally:
                self._forks_waiting -= 1
                self._state.notify_all()
            self._inside[thread] += 1
            try:
                yield
            finally:
                self.__exit__()

    def forget_other_threads(self) -> None:
        self._state, self._forks_waiting = threading.Condition(), 0


no_fork = _Gate()
_only_once = threading.Lock()
_forking = threading.local()
_kept: weakref.WeakSet[_HasDescriptor] = weakref.WeakSet()
_before: weakref.WeakKeyDictionary[Any, Callable[[Any], object]] = weakref.WeakKeyDictionary()
_in_child: weakref.WeakKeyDictionary[Any, Callable[[Any], object]] = weakref.WeakKeyDictionary()
_inherited: list[object] = []
"""Never freed, since a finalizer could close a number that has become another file's."""


def kept_from_forks(opened: Open) -> Open:
    """A copy in a child would hold a lock, or keep the other end from seeing that ours has closed.

    Open it inside `no_fork` too, or a fork can come in between.
    """
    with no_fork:
        _kept.add(opened)
    return opened


def before_each_fork(owner: T, step: Callable[[T], object]) -> None:
    """For as long as `owner` lives."""
    with no_fork:
        _before[owner] = step


def in_each_child(owner: T, start_afresh: Callable[[T], object]) -> None:
    """For as long as `owner` lives. `start_afresh` replaces its attributes without using them: any may be locked."""
    with no_fork:
        _in_child[owner] = start_afresh


class Descriptor:
    """A bare one, for `kept_from_forks`."""

    def __init__(self, number: int) -> None:
        self._number = number

    def fileno(self) -> int:
        return self._number

    def close(self) -> None:
        with no_fork:
            number, self._number = self._number, -1
            if number >= 0:
                os.close(number)


def never_returning_in_a_child(callback: Callable[P, T]) -> Callable[P, T]:
    """For the host program's own functions. A child that one forks must not go on with the parent's call, or end it."""

    def guarded(*arguments: P.args, **options: P.kwargs) -> T:
        parent, code = os.getpid(), 0
        try:
            return callback(*arguments, **options)
        except BaseException as error:
            given = error.code if isinstance(error, SystemExit) else 1
            code = given if isinstance(given, int) else int(given is not None)
            raise
        finally:
            if os.getpid() != parent:
                with suppress(Exception):
                    sys.stdout.flush()
                os._exit(code)

    return guarded


class cached_property(functools.cached_property[T]):
    """As from Python 3.12 on. In 3.11 all instances share one lock, which a child can inherit locked."""

    def __init__(self, work_out: Callable[[Any], T]) -> None:
        super().__init__(work_out)
        self.lock = nullcontext()


def expect_forks() -> None:
    # These take a lock before a fork, which the threads that we wait for may need. A later hook runs earlier.
    import concurrent.futures.thread  # noqa: F401
    import logging  # noqa: F401

    if sys.platform != "win32" and _only_once.acquire(blocking=False):
        os.register_at_fork(before=_pause, after_in_parent=_resume, after_in_child=_begin_as_a_child)


@contextmanager
def _quiet_moment() -> Iterator[None]:
    """A module that another thread was importing would stay locked and half made in the child."""
    deadline = time.monotonic() + IMPORT_SECONDS
    while True:
        with no_fork.alone(), ExitStack() as afterwards:
            if gc.isenabled():  # a runner that was collected now would wait for its threads, and they for the fork
                gc.disable()
                afterwards.callback(gc.enable)
            _imp.acquire_lock()  # no import begins without it
            afterwards.callback(_imp.release_lock)
            others = (frame for thread, frame in sys._current_frames().items() if thread != threading.get_ident())
            if not any(map(_imports_for_the_runner, others)) or time.monotonic() > deadline:
                yield
                return
        time.sleep(0.005)


def _imports_for_the_runner(frame: FrameType | None) -> bool:
    is_importing = False
    while frame:
        is_importing |= frame.f_code.co_filename == "<frozen importlib._bootstrap>"
        if is_importing and str(frame.f_globals.get("__name__")).partition(".")[0] == "runner":
            return True
        if frame.f_code.co_flags & _GENERATOR and not frame.f_back:  # it has yielded since, so its callers are unknown
            return True
        frame = frame.f_back
    return False


def _pause() -> None:
    _forking.paused = paused = ExitStack()
    paused.enter_context(_quiet_moment())
    for owner, step in list(_before.items()):
        step(owner)


def _resume() -> None:
    with suppress(AttributeError):  # the hooks were registered while the fork was under way
        _forking.paused.close()


def _begin_as_a_child() -> None:
    nowhere = os.open(os.devnull, os.O_RDWR)
    for opened in list(_kept):
        with suppress(OSError, ValueError):  # it is closed
            os.dup2(nowhere, opened.fileno(), inheritable=False)  # so its number stays taken
    os.close(nowhere)
    _inherited.extend(_kept)
    _kept.clear()
    for owner, start_afresh in list(_in_child.items()):
        _inherited.append(dict(vars(owner)))
        start_afresh(owner)
    _resume()
    no_fork.forget_other_threads()
