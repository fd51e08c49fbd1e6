"""Prints `inference.sample` events of simulated servers under rising concurrent load.

Each client sends a request as soon as its last is answered. A server steps through them with
continuous batching and chunked prefill, up to its slots and its cache. A step takes the longer of
its arithmetic and its reading, where fleetpulse's model adds the two.
"""

import argparse
import itertools
import json
import random
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

# Parameters, layers, and the cache's bytes for each token.
MODELS = {"7b": (7e9, 32, 524e3), "8b": (8e9, 32, 131e3), "14b": (14e9, 48, 197e3)}
# FLOP/s, bytes a second, and bytes.
HARDWARE = {"a100-40gb": (312e12, 1555e9, 40e9), "h100-80gb": (989e12, 3350e9, 80e9)}
# Slots, the most tokens in a step, and the seconds that a step adds for each sequence.
FRAMEWORKS = {"wide": (256, 2048, 1e-4), "narrow": (48, 8192, 3e-5)}
CLIENTS = (1, 2, 4, 8, 16, 32, 64, 128, 256)
SAMPLES_PER_LOAD = 5


@dataclass
class Request:
    sent_s: float
    prompt_tokens: int
    output_tokens: int
    done_tokens: int = 0
    ttft_s: float = 0

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.output_tokens


@dataclass(frozen=True)
class Server:
    model: str
    hardware: str
    tp: int
    framework: str
    share_of_flops: float
    share_of_bandwidth: float

    def step_s(self, new_tokens: int, running: list[Request]) -> float:
        params, layers, token_bytes = MODELS[self.model]
        flops, bandwidth, _ = HARDWARE[self.hardware]
        read_bytes = 2 * params + token_bytes * sum(each.done_tokens for each in running)
        busy_s = max(
            2 * params * new_tokens / flops / self.share_of_flops,
            read_bytes / bandwidth / self.share_of_bandwidth,
        )
        per_sequence_s = FRAMEWORKS[self.framework][2]
        return busy_s / self.tp + layers * 5e-5 * self.tp + per_sequence_s * len(running)

    def serve(self, clients: int, draw: random.Random) -> Iterator[dict[str, Any]]:
        """The timings of requests as they are answered, for ever."""
        params, _, token_bytes = MODELS[self.model]
        slots, step_tokens, _ = FRAMEWORKS[self.framework]
        room = (0.9 * self.tp * HARDWARE[self.hardware][2] - 2 * params) / token_bytes
        now_s = 0.0

        def send() -> Request:
            lengths = (draw.lognormvariate(6.2, 0.7), draw.lognormvariate(4.2, 0.6))
            return Request(now_s, *(2 + int(length) for length in lengths))

        waiting = deque(send() for _ in range(clients))
        running: list[Request] = []
        while True:
            while waiting and len(running) < slots and waiting[0].tokens <= room:
                room -= waiting[0].tokens
                running.append(waiting.popleft())
            left = step_tokens
            for each in running:
                tokens = min(left, max(1, each.prompt_tokens + 1 - each.done_tokens))
                each.done_tokens += tokens
                left -= tokens
            now_s += self.step_s(step_tokens - left, running) * draw.lognormvariate(0, 0.05)
            for each in running:
                if not each.ttft_s and each.done_tokens > each.prompt_tokens:
                    each.ttft_s = now_s - each.sent_s
                if each.done_tokens == each.tokens:
                    room += each.tokens
                    waiting.append(send())
                    yield {
                        "prompt_tokens": each.prompt_tokens,
                        "output_tokens": each.output_tokens,
                        "ttft_s": each.ttft_s,
                        "latency_s": now_s - each.sent_s,
                    }
            running = [each for each in running if each.done_tokens < each.tokens]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    draw = random.Random(parser.parse_args().seed)
    times = itertools.count(1_767_225_600)
    for model, hardware, tp, framework in itertools.product(MODELS, HARDWARE, (1, 2), FRAMEWORKS):
        shares = draw.uniform(0.45, 0.6), draw.uniform(0.65, 0.85)
        server = Server(model, hardware, tp, framework, *shares)
        for clients in CLIENTS:
            # The first answers come from a server that all clients reached at once.
            warm = itertools.islice(
                server.serve(clients, draw), 3 * clients, None, 1 + clients // 8
            )
            for timings in itertools.islice(warm, SAMPLES_PER_LOAD):
                event = {"type": "inference.sample", "time": next(times), "model": model}
                event |= {"params": MODELS[model][0], "hardware": hardware, "tp": tp}
                event |= {"batch_size": clients, "features": {"framework": framework}}
                print(json.dumps(event | timings))


if __name__ == "__main__":
    main()
