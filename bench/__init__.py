"""./dev bench: Gantry beside RocketMQ's broker. docs/performance.md has the methods."""
