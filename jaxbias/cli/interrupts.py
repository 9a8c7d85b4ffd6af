"""Ctrl-C and SIGTERM both unwind the command, so that it removes its scratch files."""

import contextlib
import signal
import threading
from collections.abc import Iterator


class Interrupted(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        self.exit_code = 128 + number


@contextlib.contextmanager
def interruptible() -> Iterator[None]:
    received: list[int] = []

    def stop(number: int, _frame: object) -> None:
        received.append(number)
        raise Interrupted(number)

    is_main = threading.current_thread() is threading.main_thread()
    watched = [
        one for one in (signal.SIGINT, signal.SIGTERM) if is_main and signal.getsignal(one) != signal.SIG_IGN
    ]
    before = {number: signal.signal(number, stop) for number in watched}
    try:
        yield
    except Exception:
        # DuckDB, and a library that is being imported, raise an error of their own in its place.
        if received:
            raise Interrupted(received[0]) from None
        raise
    finally:
        for number, handler in before.items():
            signal.signal(number, handler or signal.SIG_DFL)
