"""Running heavy work on one thread or in a child process, to bound the web process's memory."""

import multiprocessing
from collections.abc import Callable
from concurrent.futures import Future
from multiprocessing.connection import Connection
from queue import SimpleQueue
from threading import BoundedSemaphore, Lock, Thread, current_thread
from typing import Any, TypeVar

from sqlalchemy.orm import Session

from gazelens.errors import DatabaseDown, GazelensError
from gazelens.settings import Settings
from gazelens.store.accounts.access import Access, access_of
from gazelens.store.database import Store

Value = TypeVar("Value")
_process_slots = BoundedSemaphore(2)  # child processes at a time


class SerialThread:
    """One thread that runs calls one at a time, while their callers wait.

    A lock would not do: the allocator keeps the memory that a thread frees for that thread. Nor
    would an executor, which keeps the process from ending until its queue is empty.
    """

    def __init__(self) -> None:
        self._calls: SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = SimpleQueue()
        self._thread = Thread(target=self._work, daemon=True)
        self._start_lock = Lock()

    def run(self, call: Callable[[], Value]) -> Value:
        """Gives the call's value, or raises its exception. A call may itself call `run`."""
        if current_thread() is self._thread:
            return call()
        with self._start_lock:
            if not self._thread.is_alive():
                self._thread.start()
        future: Future[Value] = Future()
        self._calls.put((call, future))
        return future.result()

    def _work(self) -> None:
        while True:
            self._run_call(*self._calls.get())

    @staticmethod
    def _run_call(call: Callable[[], Value], future: Future[Value]) -> None:
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)


def in_new_process(session: Session, call: Callable[[Session], Value]) -> Value:
    """Runs the call in a child process, whose memory goes back to the system when it ends.

    The call gets a read-only session of its own, for the same user. The call and its value must
    pickle.
    """
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    arguments = (sender, session.info["settings"], access_of(session), call)
    process = context.Process(target=_child_main, args=arguments, daemon=True)
    with _process_slots, receiver:
        with sender:
            process.start()
        try:
            outcome: Value | Exception = receiver.recv()
        except EOFError:
            outcome = RuntimeError("A child process failed, or was ended for lack of memory.")
        finally:
            process.join()
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def _child_main(
    sender: Connection, settings: Settings, access: Access, call: Callable[[Session], object]
) -> None:
    with Store(settings, upgrade=False).acting_as(access).read() as session:
        try:
            sender.send(call(session))
        except (GazelensError, DatabaseDown) as error:
            sender.send(error)
