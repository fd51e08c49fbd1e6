"""A Kafka broker of a test's own, and what can befall it."""

import os
import signal
import socket
import struct
import subprocess
import time

from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient, NewPartitions, NewTopic
from harness import PATIENCE_S, ROOT, eventually


class Broker:
    def __init__(self, folder):
        self._folder = folder
        self.address = self.script("start")
        self._client = {"bootstrap.servers": self.address, "log_level": 0}

    def script(self, command):
        done = subprocess.run(
            [ROOT / "scripts" / "kafka", command],
            env=os.environ | {"FLEETPULSE_KAFKA_DIR": str(self._folder)},
            stdout=subprocess.PIPE,
            text=True,
            check=True,
        )
        return done.stdout.rstrip().rpartition("\n")[2]

    def restart(self):
        self.script("halt")
        self.script("resume")

    def pause(self, seconds):
        pid = int((self._folder / "pid").read_text())
        os.kill(pid, signal.SIGSTOP)
        try:
            time.sleep(seconds)
        finally:
            os.kill(pid, signal.SIGCONT)

    def partitions(self, topic):
        """How many have a leader."""
        admin = AdminClient(self._client)
        found = admin.list_topics(timeout=PATIENCE_S).topics.get(topic)
        return sum(each.leader >= 0 for each in found.partitions.values()) if found else 0

    def _administer(self, method, request, topic, partitions):
        admin = AdminClient(self._client)
        method(admin, [request], request_timeout=PATIENCE_S)[topic].result()
        eventually(lambda: self.partitions(topic) == partitions)

    def create(self, topic, partitions):
        self._administer(
            AdminClient.create_topics, NewTopic(topic, partitions, 1), topic, partitions
        )

    def delete(self, topic):
        self._administer(AdminClient.delete_topics, topic, topic, 0)

    def grow(self, topic, total):
        self._administer(AdminClient.create_partitions, NewPartitions(topic, total), topic, total)

    def expire(self, topic, partition):
        """Deletes all that a partition holds, as retention would."""
        # DeleteRecords, version 1, which Debian's client lacks. Offset -1 is the end.
        name = topic.encode()
        header = struct.pack(">hhih", 21, 1, 0, -1)
        body = struct.pack(f">ih{len(name)}siiqi", 1, len(name), name, 1, partition, -1, 30_000)
        host, port = self.address.split(":")
        with (
            socket.create_connection((host, port), PATIENCE_S) as link,
            link.makefile("rb") as read,
        ):
            link.sendall(struct.pack(">i", len(header + body)) + header + body)
            response = read.read(struct.unpack(">i", read.read(4))[0])
        assert response[-2:] == b"\0\0", "the broker gave an error code"

    def corrupt(self, topic, partition, sound, rotten):
        """Overwrites bytes in a partition's log, as a failing disk would."""
        [segment] = (self._folder / "kafka-data" / f"{topic}-{partition}").glob("*.log")
        with segment.open("r+b") as log:
            log.seek(log.read().index(sound))
            log.write(rotten)

    def publish(self, topic, messages, abort=False, linger_ms=5):
        """`messages` are pairs of a partition and its text."""
        role = {"transactional.id": topic} if abort else {"enable.idempotence": True}
        producer = Producer(self._client | role | {"linger.ms": linger_ms})
        if abort:
            producer.init_transactions(PATIENCE_S)
            producer.begin_transaction()
        errors = []
        for partition, text in messages:
            producer.produce(
                topic, text, partition=partition, on_delivery=lambda error, _: errors.append(error)
            )
        producer.flush(PATIENCE_S)
        assert errors == [None] * len(messages)
        if abort:
            producer.abort_transaction(PATIENCE_S)
