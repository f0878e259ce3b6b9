#include "options/table.h"

static const struct option_row rows[] = {
    {"listen", 0, "HOST:PORT", TOOL_ATTACH, option_set_text, OPTION_FIELD(launcher.listen),
     "serve: where to listen (default 127.0.0.1:6060)"},
    {"patience", 0, "TIME", TOOL_ATTACH, option_set_seconds, OPTION_FIELD(launcher.patience_ns),
     "how long to wait for a JVM that starts or does not answer (default 10s)"},
    {"from-jar", 0, NULL, TOOL_ATTACH, option_set_flag, OPTION_FIELD(launcher.from_jar), NULL},
    {0}};
const struct option_group launcher_option_group = {"Launcher", rows};
