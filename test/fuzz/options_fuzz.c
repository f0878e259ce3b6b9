/* The same text as the agent's options, and as each tool's arguments, one to a line. */
#include <string.h>

#include "fuzz.h"
#include "options/options.h"

/* What a tool has accepted, the agent must be able to read. */
static void finish(struct options *options, int result) {
    struct options agent = {0};
    struct error error;
    if (result == 0 && options_finish(options, &error) == 0)
        REQUIRE(options_parse_items(&agent, options->for_agent.data, options->for_agent.size, '\0', &error) == 0);
    options_release(&agent);
    options_release(options);
}

static void parse_arguments(const uint8_t *data, size_t size, enum tool tool) {
    struct buffer text = {0};
    buffer_append(&text, data, size);
    char *argv[128] = {"cprof"}, *rest = text.data;
    int argc = 1, first_operand;
    while (rest && argc < (int)COUNT_OF(argv) - 1)
        argv[argc++] = strsep(&rest, "\n");
    struct options options = {0};
    struct error error;
    finish(&options, options_parse_arguments(&options, tool, argc, argv, &first_operand, &error));
    buffer_release(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct options options = {0};
    struct error error;
    finish(&options, options_parse_items(&options, (const char *)data, size, ',', &error));
    parse_arguments(data, size, TOOL_ATTACH);
    parse_arguments(data, size, TOOL_REPORT);
    return 0;
}
