"""The thread and buffers between a training loop and a sink."""

import collections
import contextlib
import queue
import random
import threading
import time
from collections.abc import Callable

from fleetpulse._log import Outage, cause, log
from fleetpulse._sinks import Sink

BUFFER_EVENTS = 10_000
_BATCH_EVENTS = 500
_FIRST_RETRY_S = 0.25
_LONGEST_RETRY_S = 30.0
_MAX_DISTINCT_WARNINGS = 16


class Sender:
    """Delivers events at least once, in any order, which is all that the daemon needs.

    The caller's side takes no lock, so it is safe in a signal handler and after a fork.
    `on_tick` runs on the thread every `tick_s`, or as soon after as a delivery allows.
    """

    def __init__(
        self, open_sink: Callable[[], Sink], tick_s: float, on_tick: Callable[[], None]
    ) -> None:
        self._open_sink = open_sink
        self._tick_s = tick_s
        self._on_tick = on_tick
        # Apart, so that a long outage costs old progress, which later progress makes up for,
        # before it costs a resume or a checkpoint.
        self._milestones: collections.deque[bytes] = collections.deque(maxlen=BUFFER_EVENTS)
        self._progress: collections.deque[bytes] = collections.deque(maxlen=BUFFER_EVENTS)
        self._batch: list[bytes] = []
        self._has_overflowed = False
        self._is_closing = False
        self._wake_ups: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._outage = Outage("events cannot be sent, and are kept to try again")
        self._warnings: set[str] = set()
        self._thread = threading.Thread(target=self._run, name="fleetpulse-sender", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def put(self, event: bytes, *, is_progress: bool) -> None:
        buffer = self._progress if is_progress else self._milestones
        self._has_overflowed |= len(buffer) == buffer.maxlen
        buffer.append(event)
        self._wake()

    def close(self, timeout_s: float) -> None:
        """Makes one last try, and waits for it no longer than `timeout_s`."""
        self._is_closing = True
        self._wake()
        self._thread.join(timeout_s)
        if unsent := self._unsent():
            log.warning("fleetpulse: %d events were not sent", unsent)

    def _wake(self) -> None:
        if self._wake_ups.empty():
            self._wake_ups.put(None)

    def _unsent(self) -> int:
        return len(self._batch) + len(self._milestones) + len(self._progress)

    def _run(self) -> None:
        try:
            with contextlib.closing(self._open_sink()) as sink:
                self._serve(sink)
        except Exception as error:
            log.warning("fleetpulse: nothing will be reported: %s", cause(error))

    def _serve(self, sink: Sink) -> None:
        # Not the shared generator, which the trainer has seeded.
        jitter = random.Random()
        next_tick = time.monotonic() + self._tick_s
        next_try = 0.0
        retry_s = _FIRST_RETRY_S
        while not self._is_closing:
            if time.monotonic() >= next_tick:
                next_tick = time.monotonic() + self._tick_s
                self._on_tick()
            if time.monotonic() >= next_try:
                if self._deliver_batch(sink):
                    retry_s = _FIRST_RETRY_S
                else:
                    next_try = time.monotonic() + retry_s * jitter.uniform(0.5, 1)
                    retry_s = min(2 * retry_s, _LONGEST_RETRY_S)
            if self._has_overflowed:
                self._warn_once("the buffer is full, so the oldest events are being dropped")
            due = min(next_tick, next_try) if self._unsent() else next_tick
            with contextlib.suppress(queue.Empty):
                self._wake_ups.get(timeout=max(due - time.monotonic(), 0))
        while self._unsent() and self._deliver_batch(sink):
            pass

    def _deliver_batch(self, sink: Sink) -> bool:
        for buffer in (self._milestones, self._progress):
            while buffer and len(self._batch) < _BATCH_EVENTS:
                self._batch.append(buffer.popleft())
        if not self._batch:
            return True
        try:
            refusals = sink.deliver(self._batch)
        except Exception as error:
            self._outage.begin(error)
            return False
        self._batch = []
        self._outage.end()
        for refusal in refusals:
            self._warn_once(f"an event was rejected: {refusal}")
        return True

    def _warn_once(self, text: str) -> None:
        if text not in self._warnings and len(self._warnings) < _MAX_DISTINCT_WARNINGS:
            self._warnings.add(text)
            log.warning("fleetpulse: %s", text)
