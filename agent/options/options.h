/* options.h: all that a user can ask for. The agent's parser, the tools' flags and --help come from one table, whose
 * groups are the *_options.c files. */
#ifndef CPROF_OPTIONS_OPTIONS_H
#define CPROF_OPTIONS_OPTIONS_H
#include "base/buffer.h"
#include "base/intern.h"
#include "options/launcher_options.h"
#include "options/output_options.h"
#include "options/perfmap_options.h"
#include "options/report_options.h"
#include "options/sampling_options.h"

enum tool { TOOL_AGENT = 1, TOOL_ATTACH = 2, TOOL_REPORT = 4 };

/* Starts as {0}. Its strings live until options_release, and a struct options may be moved by assignment. */
struct options {
    struct sampling_options sampling;
    struct output_options output;
    struct perfmap_options perfmap;
    struct launcher_options launcher;
    struct report_options report;
    bool help, version;
    /* Every option set so far that the agent knows, as options_parse_items reads them with NUL as separator. */
    struct buffer for_agent;
    struct intern_table strings;
};

/* All of these return 0, or -EINVAL for a usage error, or -ENOMEM. */

/* Sets one option by its name in the table; value may be NULL. A later value replaces an earlier one, except in lists.
 */
int options_set(struct options *options, const char *name, const char *value, struct error *error);
/* The agent's syntax: NAME or NAME=VALUE, between separators. After an error it goes on to the end, so that `link`
 * is known, and reports the first. */
int options_parse_items(struct options *options, const char *text, size_t size, char separator, struct error *error);
/* A tool's command line. The arguments that are no options are moved to the end of argv, from *first_operand on. */
int options_parse_arguments(struct options *options, enum tool tool, int argc, char **argv, int *first_operand,
                            struct error *error);
/* Once all is set: fills in defaults, and checks the options against each other. */
int options_finish(struct options *options, struct error *error);
/* The part of that which concerns the events alone. */
int sampling_options_finish(struct options *options, struct error *error);
void options_release(struct options *options);

/* Appends a tool's options, by group, for --help. */
void options_append_help(enum tool tool, struct buffer *out);

#endif
