"""The measurements that are made of each broker in turn."""
from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from . import machine, usage
from .brokers import Broker, Product, Settings
from .loads import Figures, Loads, compiling_share

WIDE = "send --connections 4 --in-flight 64"
MANY = "send --connections 64 --in-flight 1"
LONE = "send --connections 1 --in-flight 1"
PULL = "pull --topic Stock --connections 8 --batch 32"
SENDS = {"async": WIDE, "async-64": MANY, "async-1": LONE, "sync": WIDE, "sync-64": MANY}
# One broker serves all the measurements of a flush mode, in this order.
SESSIONS = {
    "ASYNC_FLUSH": ["async", "async-64", "async-1", "latency", "pull", "java", "idle"],
    "SYNC_FLUSH": ["sync", "sync-64"],
}
COMPILING_SHARE_MAX = 0.02
NAMES = [name for names in SESSIONS.values() for name in names]


def stock(loads: Loads, broker: Broker) -> None:
    """Far more than the CPU's caches hold, and far less than the page cache does."""
    loads.once(broker, f"{WIDE} --topic Stock --count {100_000 * loads.pace.seconds}")


@dataclass
class Comparison:
    loads: Loads
    folder: Path
    settings: Settings
    top_rate: int = 0  # RocketMQ's, which is measured first.

    def measure(self, name: str, product: Product, broker: Broker) -> Figures:
        loads = self.loads
        if name == "idle":
            usage.busy_share(broker.pids, loads.pace.seconds)  # The last load's files settle.
            return {"corePercent": 100 * usage.busy_share(broker.pids, 2 * loads.pace.seconds)}
        if name == "java":
            return loads.java_client(broker)
        if name == "latency":
            rate = self.top_rate // 2
            return loads.median(broker, f"{WIDE} --rate {rate}", by="p999Ms") | {"rate": rate}
        if name == "pull":
            stock(loads, broker)
            loads.timed(broker, PULL, loads.pace.seconds * 2 if product.needs_warming else 1)
            return loads.median(broker, PULL)
        return loads.median(broker, SENDS[name])

    def warm_up(self, product: Product, broker: Broker) -> None:
        """A JVM is warm once its compilers have next to nothing left to do."""
        step = self.loads.pace.seconds
        for _ in range(0, self.loads.pace.jvm_warm_up if product.needs_warming else 1, step):
            if compiling_share(self.loads.timed(broker, WIDE, step)) < COMPILING_SHARE_MAX:
                return

    def run(self, product: Product, wanted: set[str]) -> Iterator[tuple[str, Figures]]:
        for flush, names in SESSIONS.items():
            if wanted.isdisjoint(names):
                continue
            machine.say(f"{product.label}: starting with {flush}, and warming up")
            with product.running(self.folder, self.settings | {"flushDiskType": flush}) as broker:
                self.warm_up(product, broker)
                for name in filter(wanted.__contains__, names):
                    figures = self.measure(name, product, broker)
                    if name == "async" and product.key == "rocketmq":
                        self.top_rate = figures["messagesPerSecond"]
                    yield name, figures
