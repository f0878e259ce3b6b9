#include "options/table.h"

static const struct option_row rows[] = {{0}};
const struct option_group launcher_option_group = {"Launcher", rows};
