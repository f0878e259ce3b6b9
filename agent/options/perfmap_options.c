#include "options/table.h"

static const struct option_row rows[] = {
    {"perfmap", 0, NULL, TOOL_AGENT, option_set_flag, OPTION_FIELD(perfmap.wanted), NULL}, {0}};
const struct option_group perfmap_option_group = {"Perf map", rows};
