"""Where a reporter's events go.

A sink is made, held and closed by the sending thread alone. A forked child therefore never frees
its copy, as it must not: librdkafka's destructor would wait for threads that are gone.
"""

import logging
import os
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from fleetpulse._errors import BadRequestError, UnavailableError
from fleetpulse._http import Replica
from fleetpulse._log import log

# Longer than the 10 s for which the daemon itself waits on Kafka.
_TIMEOUT_S = 15


class Sink(Protocol):
    def deliver(self, events: Sequence[bytes]) -> list[str]:
        """Returns why any were refused for good. Raises if they should all be sent again."""

    def close(self) -> None: ...


class HttpSink:
    def __init__(self, replicas: list[Replica]) -> None:
        self._replicas = replicas

    def deliver(self, events: Sequence[bytes]) -> list[str]:
        failures = []
        for _ in range(len(self._replicas)):
            try:
                body = b"\n".join(events)
                answer = self._replicas[0].post("/v1/events", body, "accepted", _TIMEOUT_S)
                return [error["cause"] for error in answer.get("errors", [])]
            except BadRequestError as error:
                return [str(error)]
            except UnavailableError as error:
                failures.append(str(error))
                self._replicas.append(self._replicas.pop(0))
        raise UnavailableError("; ".join(failures))

    def close(self) -> None:
        for replica in self._replicas:
            replica.close()


def kafka_settings(
    brokers: str | None, topic: str | None, properties: Mapping[str, Any] | None
) -> tuple[str, dict[str, Any]]:
    """The topic and librdkafka's properties. The variables are those that the daemon reads."""
    prefix = "FLEETPULSE_KAFKA_PROPERTIES_"
    from_variables = {
        name.removeprefix(prefix).lower().replace("_", "."): value
        for name, value in os.environ.items()
        if name.startswith(prefix) and value
    }
    servers = {"bootstrap.servers": brokers or os.environ["FLEETPULSE_KAFKA_BROKERS"]}
    topic = topic or os.environ.get("FLEETPULSE_KAFKA_JOBS_TOPIC") or "job-attempts"
    return topic, {**from_variables, **(properties or {}), **servers}


class KafkaSink:
    def __init__(self, key: str, topic: str, properties: Mapping[str, Any]) -> None:
        try:
            import confluent_kafka
        except ImportError:
            raise ImportError("sending to Kafka needs the confluent-kafka package") from None
        self._topic = topic
        self._key = key
        self._last_trouble = ""
        self._producer = confluent_kafka.Producer(
            {
                "client.id": "fleetpulse-python",
                "message.timeout.ms": _TIMEOUT_S * 1000,
                **properties,
                "error_cb": self._note_trouble,
                "logger": _LibrdkafkaLog(),
            }
        )

    def deliver(self, events: Sequence[bytes]) -> list[str]:
        from confluent_kafka import KafkaError, KafkaException

        errors: list[KafkaError | None] = []
        for event in events:
            try:
                self._producer.produce(
                    self._topic, event, self._key, on_delivery=lambda error, _: errors.append(error)
                )
            except KafkaException as refusal:
                errors.append(refusal.args[0])
        while self._producer.flush(1):
            pass  # `message.timeout.ms` bounds this.

        failures = [error for error in errors if error]
        for error in failures:
            if error.code() != KafkaError.MSG_SIZE_TOO_LARGE:
                raise UnavailableError(f"topic {self._topic}: {error.str()}{self._last_trouble}")
        self._last_trouble = ""
        return [error.str() for error in failures]

    def close(self) -> None:
        del self._producer

    def _note_trouble(self, error: Any) -> None:
        """A delivery only times out; this is what says that the password or address is wrong."""
        if error.name() != "_ALL_BROKERS_DOWN":
            self._last_trouble = f" ({error.str()})"


class _LibrdkafkaLog(logging.Logger):
    """Demotes librdkafka's lines, which would flood a trainer's log during an outage."""

    def __init__(self) -> None:
        super().__init__("fleetpulse.librdkafka")

    def handle(self, record: logging.LogRecord) -> None:
        log.debug("librdkafka: %s", record.getMessage())
