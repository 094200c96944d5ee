/* commands: the entry point of each `gantry` command. argv[0] is the command's own name. */
#pragma once

int command_run(int argc, char **argv);
int command_status(int argc, char **argv);
int command_restart(int argc, char **argv);
int command_send(int argc, char **argv);
int command_consume(int argc, char **argv);
int command_find(int argc, char **argv);

int command_topic_list(int argc, char **argv);
int command_topic_create(int argc, char **argv);
int command_topic_delete(int argc, char **argv);
int command_topic_describe(int argc, char **argv);

int command_group_list(int argc, char **argv);
int command_group_create(int argc, char **argv);
int command_group_delete(int argc, char **argv);
int command_group_describe(int argc, char **argv);
int command_group_lag(int argc, char **argv);
int command_group_reset(int argc, char **argv);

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
