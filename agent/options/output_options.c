#include "options/table.h"

static const struct option_row rows[] = {
    {"file", 'f', "FILE", TOOLS_ALL, option_set_text, OPTION_FIELD(output.file), "where to write"},
    {"ann", 'a', NULL, TOOLS_ALL, option_set_flag, OPTION_FIELD(output.annotate), "mark tiers and inlining"},
    {0}};
const struct option_group output_option_group = {"Output", rows};

int output_options_finish(struct options *options, struct error *error) {
    (void)options, (void)error;
    return 0;
}
