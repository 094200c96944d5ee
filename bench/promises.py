"""What Gantry promises of timers, pops and gRPC, measured on new brokers with default settings."""
from __future__ import annotations

import json
import os
import signal
import statistics
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from . import machine, usage, wire
from .brokers import Broker, Gantry, Settings
from .clients import Batch, Clients
from .five import count_wrong
from .loads import Figures, Loads
from .machine import MIB, Deadline, Failure
from .results import RATE

DAY_MS = 86_400_000
SMALL_AND_FAST = "--size 16 --in-flight 1024 --binary"
BYSTANDER = "send --topic Bystander --rate 1000 --warm-up 0"
RESTARTS = 3
HELD_ON_EACH = 100
REST_S = 3  # For files to be merged, which no status shows.


@dataclass
class Promises:
    loads: Loads
    folder: Path
    settings: Settings
    gantry: Gantry
    is_quick: bool

    def scaled(self, count: int) -> int:
        return count // 10 if self.is_quick else count

    def store_of(self, broker: Broker) -> Figures:
        status = machine.output_of(self.gantry.program, "status", "-b", broker.address, "--json")
        store: Figures = json.loads(status)["store"]
        return store

    def lateness(self, load: str) -> Figures:
        """A hundred a second leave the broker asleep in between."""
        with self.gantry.running(self.folder, self.settings) as broker:
            if not self.is_quick:
                machine.await_rested_disk(self.folder)
            figures = self.loads.once(broker, f"{load} --rate 100 --count {self.scaled(500)}")
        return figures | count_wrong([figures])

    def timer_lateness(self) -> Figures:
        return self.lateness("end-to-end --delay-ms 500 --spread-ms 1000")

    def pop_lateness(self) -> Figures:
        return self.lateness("pop --returns --invisible-ms 1000")

    def await_rest(self, broker: Broker) -> None:
        """Until a restart has nothing to replay."""
        deadline = Deadline(60)
        while (store := self.store_of(broker))["resumeOffset"] < store["writeOffset"]:
            time.sleep(min(0.2, deadline.left_s()))
        usage.await_quiet(broker.pids)

    def restart_ms(self, broker: Broker) -> float:
        """From a kill of storaged until a send is answered."""
        self.await_rest(broker)
        pid = broker.pid_of("storaged")
        clients = Clients(broker.address, Deadline(60), Counter())
        with clients.poller, (connection := clients.connect()).socket:
            begun = time.monotonic()
            os.kill(pid, signal.SIGKILL)
            Batch(clients, 1).ask_all([(connection, wire.send("GantryBench", 0, b"back"))])
            taken_s = time.monotonic() - begun
        if clients.faults:
            raise Failure(f"after a restart there were {', '.join(clients.faults)}")
        broker.pids = Gantry.processes_of(broker.pids[0])
        return 1000 * taken_s

    def resting_mib(self, broker: Broker) -> float:
        self.await_rest(broker)
        time.sleep(REST_S)
        return (usage.private_bytes(broker.pids) + usage.shared_bytes(broker.pids)) / MIB

    def restarts_ms(self, broker: Broker) -> float:
        return statistics.median(self.restart_ms(broker) for _ in range(RESTARTS))

    def pending(self) -> Figures:
        """Held against the same broker before them, under and after ordinary sends."""
        count, load = self.scaled(10_000_000), f"send {SMALL_AND_FAST}"
        with self.gantry.running(self.folder, self.settings) as broker:
            plain = self.loads.once(broker, f"{load} --count {count // 5}")
            rest_before_mib, restart_before_ms = self.resting_mib(broker), self.restarts_ms(broker)
            load += f" --delay-ms {DAY_MS} --spread-ms {30 * DAY_MS}"
            figures = self.loads.once(broker, f"{load} --count {count}", wait_s=600)
            rest_mib, restart_ms = self.resting_mib(broker), self.restarts_ms(broker)
            if (waiting := self.store_of(broker)["timersWaiting"]) != count:
                raise Failure(f"{waiting:,} timers wait after the restarts, and not {count:,}")
        return figures | {
            "restMib": [rest_before_mib, rest_mib],
            "peakMib": [plain["memoryMib"], figures["memoryMib"]],
            "restartMs": [restart_before_ms, restart_ms],
        }

    def burst(self) -> Figures:
        count, seconds = self.scaled(1_000_000), self.loads.pace.seconds
        load = f"end-to-end {SMALL_AND_FAST} --together --spread-ms 1000"
        with self.gantry.running(self.folder, self.settings) as broker:
            probe = self.loads.once(broker, f"{load} --delay-ms 500 --count {count // 10}")
            idle = self.loads.once(broker, f"{BYSTANDER} --seconds {seconds}")
            delay_s = 3 + 2 * count / probe["send"][RATE]
            load += f" --delay-ms {1000 * delay_s:.0f} --count {count}"
            with ThreadPoolExecutor() as pool:
                draining = pool.submit(self.loads.unobserved, broker, load)
                time.sleep(delay_s - 0.1)
                beside = self.loads.unobserved(broker, f"{BYSTANDER} --seconds {seconds}")
                figures = draining.result()
        if figures["send"]["seconds"] > delay_s:
            raise Failure("the timers were due before the last was sent")
        return (figures | count_wrong([figures])) | {
            "idleP99Ms": idle["p99Ms"],
            "bystanderP99Ms": beside["p99Ms"],
            "bystanderMaxMs": beside["maxMs"],
        }

    def pop_bytes(self) -> Figures:
        """What the log gains beyond what the same sends add alone."""
        count, grown = self.scaled(20_000), []
        with self.gantry.running(self.folder, self.settings) as broker:
            for topic, load in enumerate(["send", "pop --batch 1", "pop --batch 32"]):
                before = self.store_of(broker)["writeOffset"]
                self.loads.once(broker, f"{load} --topic Topic{topic:07} --count {count}")
                grown.append((self.store_of(broker)["writeOffset"] - before) / count)
        return {"bytes1": grown[1] - grown[0], "bytes32": grown[2] - grown[0]}

    def held_receives(self) -> Figures:
        """Held against the same load with one receive. Each message wakes one, which comes back."""
        connections = self.scaled(10_000) // HELD_ON_EACH
        load = f"pop --grpc --rate 100 --count {self.scaled(300)}"
        with self.gantry.running(self.folder, self.settings) as broker:
            one = self.loads.once(broker, f"{load} --topic One --consumers 1 --in-flight 1")
            load += f" --topic Many --consumers {connections} --in-flight {HELD_ON_EACH}"
            figures = self.loads.once(broker, load)
        if figures["refused"]:
            raise Failure(f"{figures['refused']:,} calls were refused")
        return (figures | count_wrong([figures])) | {
            "held": connections * HELD_ON_EACH,
            "connections": connections,
            "peakMib": [one["memoryMib"], figures["memoryMib"]],
        }


CASES: dict[str, Callable[[Promises], Figures]] = {
    "timer-lateness": Promises.timer_lateness,
    "timer-pending": Promises.pending,
    "timer-burst": Promises.burst,
    "pop-lateness": Promises.pop_lateness,
    "pop-bytes": Promises.pop_bytes,
    "grpc-held": Promises.held_receives,
}
