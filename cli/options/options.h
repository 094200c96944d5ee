/* options: a command's flags and arguments as a table, which drives parsing and --help. */
#pragma once

#include "common/error/error.h"
#include "common/memory/vector.h"

enum {
    EXIT_MISUSE = 2
};

struct texts {
    VECTOR(const char *) all;
};

/* Exactly one of the four destinations is set. A list of these ends with a zeroed one. */
struct flag {
    char letter; /* 0: none. */
    const char *name;
    const char *value_name;
    const char *help;
    bool *is_set;
    const char **text;
    struct texts *texts; /* Repeatable. */
    int64_t *number;
    int64_t min;
    int64_t max;
};

#define FLAG_SWITCH(letter, name, out, help)                                                       \
    {                                                                                              \
        letter, name, NULL, help, .is_set = (out)                                                  \
    }
#define FLAG_TEXT(letter, name, value, out, help)                                                  \
    {                                                                                              \
        letter, name, value, help, .text = (out)                                                   \
    }
#define FLAG_TEXTS(letter, name, value, out, help)                                                 \
    {                                                                                              \
        letter, name, value, help, .texts = (out)                                                  \
    }
#define FLAG_NUMBER(letter, name, out, low, high, help)                                            \
    {                                                                                              \
        letter, name, "N", help, .number = (out), .min = (low), .max = (high)                      \
    }

#define FLAG_JSON(out) FLAG_SWITCH(0, "json", out, "Print JSON.")
#define FLAG_YES(out)  FLAG_SWITCH('y', "yes", out, "Do not ask first, even at a terminal.")

struct usage {
    const char *command;   /* "store verify" */
    const char *arguments; /* "[STORE]" */
    int arguments_min;
    int arguments_max;
    const char *description;
    const char *example;
    const struct flag *flags;
};

struct arguments {
    char **items;
    int count;
};

/* Returns what is not a flag. Exits after --help, and after a mistake. */
struct arguments options_parse(const struct usage *usage, int argc, char **argv);

_Noreturn void options_misuse(const struct usage *usage, const char *format, ...) PRINTF_LIKE(2, 3);

/* Prints the error and its remedy, and returns the status to exit with. */
int command_failure(const struct error *err);

/* Prints a line on standard error. */
void command_note(const char *format, ...) PRINTF_LIKE(1, 2);

/* Asks a person at a terminal. A script is not asked. */
MUST_USE bool command_confirm(const char *question, struct error *err);

struct command {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
};

/* Runs the command that argv[1] names. `commands` ends with a zeroed one. */
int commands_run(const char *prefix, const struct command *commands, const char *example, int argc,
                 char **argv);
