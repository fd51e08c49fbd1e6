"""Tells the daemon how a training loop is getting on."""

from __future__ import annotations

import atexit
import contextlib
import functools
import math
import multiprocessing.util
import os
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from fleetpulse._http import replicas_at
from fleetpulse._identity import Identity, find_rank, identify
from fleetpulse._log import cause, log, never_raises
from fleetpulse._schema import Descriptors, encode
from fleetpulse._sender import Sender
from fleetpulse._sinks import HttpSink, KafkaSink, Sink, kafka_settings

if TYPE_CHECKING:
    from typing_extensions import Unpack

_CLOSE_TIMEOUT_S = 5.0

# Step, Unix time and throughput. A plain tuple is the cheapest thing to make on every step.
_Progress = tuple[int, float, float | None]


class Reporter:
    """Sends a training loop's events from a background thread.

    No method raises or waits, except that closing waits a bounded time for the last events.
    Trouble goes to the `fleetpulse` logger. On ranks other than 0, in a forked child and as a
    copy, a reporter is silent, so every process can run the same code.

    Args:
        url: the daemon, or several replicas that share Kafka topics. Or FLEETPULSE_URL.
        token: for HTTP. Or FLEETPULSE_TOKEN, or FLEETPULSE_TOKEN_FILE.
        ca_file: the certificates to trust for HTTPS. Or FLEETPULSE_CA_FILE.
        brokers: Kafka's `HOST:PORT,...`, in place of `url`. Or FLEETPULSE_KAFKA_BROKERS.
        topic: or FLEETPULSE_KAFKA_JOBS_TOPIC; by default `job-attempts`.
        kafka_properties: for librdkafka. Or FLEETPULSE_KAFKA_PROPERTIES_SASL_PASSWORD and so on.
        job: or FLEETPULSE_JOB; by default as Slurm, Kubernetes or torchrun names it.
        cluster: or FLEETPULSE_CLUSTER; by default Slurm's.
        rank: by default the launcher's.
        standalone: whether to report the job's start and end too. By default, only where
            neither Slurm nor Kubernetes runs it.
        interval_s: how often the latest progress is sent.
        descriptors: what the job is, such as `batch_size=256`.
    """

    _session: _Session | None = None

    def __init__(
        self,
        url: str | Sequence[str] | None = None,
        *,
        token: str | None = None,
        ca_file: str | os.PathLike[str] | None = None,
        brokers: str | None = None,
        topic: str | None = None,
        kafka_properties: Mapping[str, Any] | None = None,
        job: str | None = None,
        cluster: str | None = None,
        rank: int | None = None,
        standalone: bool | None = None,
        interval_s: float = 10.0,
        **descriptors: Unpack[Descriptors],
    ) -> None:
        try:
            if (find_rank(os.environ) if rank is None else rank) != 0:
                return
            if not 0 < interval_s <= 3600:
                raise ValueError(f"interval_s must be above 0 and at most 3600, not {interval_s}")
            identity = identify(os.environ, job and str(job), cluster, standalone)

            open_sink: Callable[[], Sink]
            if brokers or (not url and os.environ.get("FLEETPULSE_KAFKA_BROKERS")):
                key = f"{identity.cluster or 'default'}/{identity.job}"
                settings = kafka_settings(brokers, topic, kafka_properties)
                open_sink = functools.partial(KafkaSink, key, *settings)
            else:
                open_sink = functools.partial(HttpSink, replicas_at(url, token, ca_file))
            self._session = _Session(identity, descriptors, open_sink, interval_s)
        except Exception as error:
            log.warning("fleetpulse: nothing will be reported: %s", cause(error))

    @never_raises
    def resumed(self, step: int, **descriptors: Unpack[Descriptors]) -> None:
        """The loop begins, with `step` steps done. Earlier training past that step is lost."""
        if session := self._session:
            session.resumed(int(step), descriptors)

    @never_raises
    def progress(self, step: int, *, throughput: float | None = None) -> None:
        """`step` steps are done. Call it on every step: it only notes the time.

        `throughput` is the whole job's work per second. It is needed only where `batch_size`
        and `seq_len` do not give the work of a step.
        """
        if session := self._session:
            session.progress(int(step), None if throughput is None else float(throughput))

    @never_raises
    def checkpointed(self, step: int, *, duration_s: float | None = None) -> None:
        """A checkpoint of `step` is now durable, having blocked training for `duration_s`."""
        if session := self._session:
            session.tell("job.checkpoint", step=int(step), duration_s=duration_s)

    @never_raises
    def paused(self, *, duration_s: float, reason: str | None = None) -> None:
        """Training has just waited for `duration_s`, as for evaluation or data."""
        if session := self._session:
            session.tell("job.paused", duration_s=duration_s, reason=reason)

    @never_raises
    def degraded(self, *, gpus_down: float, duration_s: float, node: str | None = None) -> None:
        """Some GPUs have just been out for `duration_s`, while the others trained on."""
        if session := self._session:
            session.tell("job.degraded", gpus_down=gpus_down, duration_s=duration_s, node=node)

    @contextlib.contextmanager
    def checkpointing(self, step: int) -> Iterator[None]:
        """Times a block that saves `step`. If the block raises, it was only a pause."""
        began = time.monotonic()
        try:
            yield
        except BaseException:
            self.paused(duration_s=time.monotonic() - began, reason="failed checkpoint")
            raise
        self.checkpointed(step, duration_s=time.monotonic() - began)

    @contextlib.contextmanager
    def pausing(self, reason: str | None = None) -> Iterator[None]:
        """Times a block in which training waits."""
        began = time.monotonic()
        try:
            yield
        finally:
            self.paused(duration_s=time.monotonic() - began, reason=reason)

    @never_raises
    def close(self, *, timeout_s: float = _CLOSE_TIMEOUT_S) -> None:
        """Training is complete. Waits at most `timeout_s` for the last events to be sent."""
        if session := self._session:
            self._session = None
            session.end("completed", None, timeout_s)

    def __enter__(self) -> Reporter:
        return self

    @never_raises
    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error is None:
            self.close()
        elif session := self._session:
            self._session = None
            session.end_by(error)

    def __reduce__(self) -> tuple[Any, ...]:
        """A model or data set that holds a reporter can still be pickled or copied."""
        return object.__new__, (type(self),)

    def __repr__(self) -> str:
        session = self._session
        return f"<Reporter of {session.identity.job!r}>" if session else "<Reporter, silent>"


class _Session:
    """What a reporter that speaks has to remember.

    The training thread, a signal handler and the sending thread share it without a lock. The
    worst of their races is an event sent twice, which the daemon takes as one.
    """

    def __init__(
        self,
        identity: Identity,
        descriptors: Descriptors,
        open_sink: Callable[[], Sink],
        interval_s: float,
    ) -> None:
        self.identity = identity
        self._pid = os.getpid()
        self._has_ended = False
        self._earlier_error = _uncaught_error()
        self._given: dict[str, Any] = {}
        self._is_described = False
        self._latest: _Progress | None = None
        self._last_sent: _Progress | None = None
        self._sender = Sender(open_sink, interval_s, self._send_progress)
        self._describe(descriptors)
        if identity.is_standalone:
            self._send("job.started", time.time())
        self._sender.start()

        self._at_exit = never_raises(self._end_with_process)
        atexit.register(self._at_exit)
        # multiprocessing ends its children without running `atexit`.
        self._finalizer = multiprocessing.util.Finalize(None, self._at_exit, exitpriority=0)

    def resumed(self, step: int, descriptors: Descriptors) -> None:
        self._send_progress()
        self._describe(descriptors)
        now = time.time()
        self._latest = self._last_sent = (step, now, None)
        self._send("job.resumed", now, step=step)

    def progress(self, step: int, throughput: float | None) -> None:
        previous = self._latest
        if previous is None or step != previous[0]:
            self._latest = (step, time.time(), throughput)
            if previous is None:
                self._send_progress()

    def tell(self, kind: str, **fields: object) -> None:
        self._send_progress()
        self._send(kind, time.time(), **fields)

    def end(self, state: str, reason: str | None, timeout_s: float) -> None:
        if self._has_ended or os.getpid() != self._pid:
            return
        self._has_ended = True
        atexit.unregister(self._at_exit)
        self._finalizer.cancel()
        self._send_progress()
        if self.identity.is_standalone:
            self._send("job.ended", time.time(), state=state, reason=reason)
        self._sender.close(timeout_s)

    def end_by(self, error: BaseException | None) -> None:
        """Only the exception's type is told: its text may hold anything."""
        if error is None or (isinstance(error, SystemExit) and not error.code):
            step = self._latest[0] if self._latest else 0
            total = self._given.get("total_steps")
            is_unfinished = isinstance(total, int | float) and step < total
            self.end("cancelled" if is_unfinished else "completed", None, _CLOSE_TIMEOUT_S)
            return
        name = type(error).__name__
        states = {"KeyboardInterrupt": "cancelled", "MemoryError": "oom", "OutOfMemoryError": "oom"}
        self.end(states.get(name, "failed"), name, _CLOSE_TIMEOUT_S)

    def _end_with_process(self) -> None:
        error = _uncaught_error()
        # In a child of multiprocessing, the exception may still be on its way out.
        self.end_by(sys.exc_info()[1] if error is self._earlier_error else error)

    def _describe(self, descriptors: Descriptors) -> None:
        for name, value in descriptors.items():
            if name in Descriptors.__annotations__:
                self._given = {**self._given, name: value}
            else:
                log.warning("fleetpulse: %r is not a setting or a descriptor, and is ignored", name)
        self._is_described = False

    def _send_progress(self) -> None:
        latest = self._latest
        if latest is not None and latest is not self._last_sent:
            self._last_sent = latest
            step, when, throughput = latest
            if throughput is not None and not 0 <= throughput < math.inf:
                throughput = None
            self._send("job.progress", when, step=step, throughput=throughput)

    def _send(self, kind: str, when: float, **fields: object) -> None:
        subject = {"cluster": self.identity.cluster, "job": self.identity.job}
        event = {"type": kind, "time": int(when * 1000), **subject, **fields}
        if self._is_described:
            self._sender.put(encode(event), is_progress=kind == "job.progress")
            return
        self._is_described = True
        # The daemon merges the two copies, so a descriptor that it rejects cannot cost the event.
        found = {**self.identity.resources, **dict.fromkeys(self._given)}
        self._send_described(event, found)
        if self._given:
            self._send_described(event, self._given)

    @never_raises
    def _send_described(self, event: dict[str, object], descriptors: dict[str, Any]) -> None:
        self._sender.put(encode(event | descriptors), is_progress=False)


def _uncaught_error() -> BaseException | None:
    """At a prompt, an exception is shown and ends nothing."""
    return None if hasattr(sys, "ps1") else getattr(sys, "last_value", None)
