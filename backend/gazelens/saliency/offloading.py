"""Ways to keep heavy work from swelling the web process."""

import multiprocessing
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from threading import BoundedSemaphore, Lock, Thread, current_thread
from typing import Any, TypeVar

from sqlalchemy.orm import Session

from gazelens.errors import DatabaseDown, GazelensError
from gazelens.settings import Settings
from gazelens.store.accounts.access import Access, access_of
from gazelens.store.database import Store

Value = TypeVar("Value")
_processes = BoundedSemaphore(2)


class OneThread:
    """Runs calls one at a time while their callers wait.

    A lock would not do: the allocator keeps the memory that a thread frees for that thread. Nor
    would an executor, which keeps the process from ending until its queue is empty.
    """

    def __init__(self) -> None:
        self._calls: SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = SimpleQueue()
        self._thread = Thread(target=self._work, daemon=True)
        self._starting = Lock()

    def run(self, call: Callable[[], Value]) -> Value:
        if current_thread() is self._thread:
            return call()
        with self._starting:
            if not self._thread.is_alive():
                self._thread.start()
        outcome: Future[Value] = Future()
        self._calls.put((call, outcome))
        return outcome.result()

    def _work(self) -> None:
        while True:
            self._settle(*self._calls.get())

    @staticmethod
    def _settle(call: Callable[[], Value], outcome: Future[Value]) -> None:
        try:
            outcome.set_result(call())
        except BaseException as error:
            outcome.set_exception(error)


def in_new_process(session: Session, call: Callable[[Session], Value]) -> Value:
    """Its memory goes back to the system when it ends. The call and its value must pickle.

    The call gets a reading session of its own, for the same user.
    """
    spawning = multiprocessing.get_context("spawn")
    ours, theirs = spawning.Pipe(duplex=False)
    arguments = (theirs, session.info["settings"], access_of(session), call)
    process = spawning.Process(target=_answer, args=arguments, daemon=True)
    with _processes, ours:
        with theirs:
            process.start()
        try:
            outcome: Value | Exception = ours.recv()
        except EOFError:
            outcome = RuntimeError("A child process failed, or was ended for lack of memory.")
        finally:
            process.join()
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def _answer(
    pipe: Any, settings: Settings, access: Access, call: Callable[[Session], object]
) -> None:
    with Store(settings, upgrade=False).acting_as(access).read() as session:
        try:
            pipe.send(call(session))
        except (GazelensError, DatabaseDown) as error:
            pipe.send(error)
