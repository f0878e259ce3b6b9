#include "options/table.h"

static const struct option_row rows[] = {{0}};
const struct option_group report_option_group = {"Input", rows};
