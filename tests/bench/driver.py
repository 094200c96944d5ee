"""The driver of ./dev bench: its verdicts, what it publishes, and its counts. Nothing is timed."""
from __future__ import annotations

import json
import os
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

from bench import chart, machine, report, results
from bench.brokers import ROOT, Gantry
from bench.loads import Loads, Pace
from bench.machine import Failure
from bench.results import ROWS, Measurement, Results


def made_up(ours: float, theirs: float) -> Results:
    """Every figure of each broker has the one value."""

    def measurement() -> Measurement:
        made = Measurement("./dev bench", "0000000", "a machine", "Made up.", unfit="")
        for product, value in ("gantry", ours), ("rocketmq", theirs):
            made.labels[product] = f"<{product}>"
            made.figures[product] = {row.key: value for row in ROWS}
            made.figures[product] |= {"rate": 1, "processUs": {}, "threadUs": {}}
        return made

    return {row.source: measurement() for row in ROWS}


def line_with(text: str, start: str) -> str:
    return next(line for line in text.splitlines() if line.startswith(f"| {start}"))


class Reports(unittest.TestCase):
    def test_a_near_miss_is_not_rounded_into_the_target(self) -> None:
        line = line_with(report.markdown(made_up(4999, 1000)), "ASYNC_FLUSH, 4")
        self.assertIn("| 4.9 × | 5 × | **missed** |", line)
        line = line_with(report.markdown(made_up(5000, 1000)), "ASYNC_FLUSH, 4")
        self.assertIn("| 5 × | 5 × | met |", line)

    def test_costs_are_better_when_lower(self) -> None:
        text = report.markdown(made_up(200, 2000))
        self.assertIn("| 10 × less | 8 × | met |", line_with(text, "Broker CPU"))
        self.assertIn("| at most 2,400 | met |", line_with(text, "Bytes to disk"))
        self.assertIn("| at most 128 MiB | **missed** |", line_with(text, "Own memory"))

    def test_a_jvm_that_was_not_warm_is_noted(self) -> None:
        figures = made_up(1, 1)
        threads = figures["sync"].figures["rocketmq"]["threadUs"]
        threads |= {"java/C2 CompilerThre": 1, "java/SendMessageThre": 99}
        self.assertNotIn("JIT", report.markdown(figures))
        threads["java/C2 CompilerThre"] = 33
        self.assertIn("In `sync`, <rocketmq> spent 25% of its CPU time", report.markdown(figures))

    def test_what_was_not_measured_has_no_verdict(self) -> None:
        figures = made_up(1, 1)
        del figures["sync"].figures["gantry"]["diskBytes"]
        figures["pool"] = Measurement("", "", "", "", "", skipped="no such setting")
        text = report.markdown(figures)
        self.assertIn("| not measured |  | at most 2,400 |  |", line_with(text, "Bytes to disk"))
        self.assertIn("`pool` was skipped: no such setting", text)

    def test_publishing_replaces_only_its_part_of_the_page(self) -> None:
        page = (ROOT / "docs/performance.md").read_text()
        once = report.spliced(page, made_up(2, 1))
        self.assertEqual(report.spliced(report.spliced(page, made_up(3, 1)), made_up(2, 1)), once)
        self.assertEqual(once.partition(report.BEGIN)[0], page.partition(report.BEGIN)[0])
        self.assertEqual(once.partition(report.END)[2], page.partition(report.END)[2])

    def test_unfair_or_partial_results_are_not_published(self) -> None:
        page, figures = report.BEGIN + report.END, made_up(2, 1)
        del figures["pull"]
        self.assertRaisesRegex(Failure, "first measure: pull", report.spliced, page, figures)
        figures["sync"].unfit = "from another run"
        self.assertRaisesRegex(Failure, "from another run", report.spliced, page, figures)

    def test_the_chart_has_a_ratio_for_each_row(self) -> None:
        words = [node.text or "" for node in ElementTree.fromstring(chart.svg(made_up(2, 1)))]
        self.assertEqual(words.count("2 ×") + words.count("0.5 × less"), len(ROWS))

    def test_results_survive_saving(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            results.save(Path(folder, "results.json"), made_up(2, 1))
            self.assertEqual(results.load(Path(folder, "results.json")), made_up(2, 1))


class Measuring(unittest.TestCase):
    def test_a_load_is_accounted_for_and_nothing_is_left(self) -> None:
        gantry = Gantry(Path(os.environ["GANTRY_PROGRAMS"], "gantry"))
        settings = {"diskSpaceWarningLevelRatio": "100"}
        with tempfile.TemporaryDirectory() as folder:
            with gantry.running(Path(folder), settings) as broker:
                figures = Loads(gantry.program, Pace(1, 1, 1)).once(broker, "send --count 500")
                status = machine.output_of(gantry.program, "status", "-b", broker.address, "--json")
            self.assertEqual(os.listdir(folder), [])
        self.assertEqual(figures["messages"], 500)
        self.assertGreater(json.loads(status)["store"]["writeOffset"], 500 * 1024)
        self.assertEqual(set(figures["processUs"]), {"gantry", "brokerd", "storaged", "flushd"})
        self.assertGreater(figures["threadUs"]["storaged/append"], 0)
        self.assertGreater(figures["memoryMib"], 0)
        self.assertFalse([pid for pid in broker.pids if Path(f"/proc/{pid}").exists()])


if __name__ == "__main__":
    unittest.main()
