/* commands: the entry point of each `gantry` command. argv[0] is the command's own name. */
#pragma once

int command_run(int argc, char **argv);
int command_status(int argc, char **argv);
int command_restart(int argc, char **argv);
int command_send(int argc, char **argv);
int command_consume(int argc, char **argv);

int command_store_inspect(int argc, char **argv);
int command_store_verify(int argc, char **argv);
int command_store_repair(int argc, char **argv);

int command_bench_send(int argc, char **argv);
int command_bench_pull(int argc, char **argv);
int command_bench_end_to_end(int argc, char **argv);
int command_bench_topics(int argc, char **argv);
int command_bench_disk(int argc, char **argv);
int command_bench_recovery(int argc, char **argv);
int command_bench_restart(int argc, char **argv);
