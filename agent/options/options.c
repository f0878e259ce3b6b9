#include "options/table.h"

#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "options/quantity.h"

static const struct option_row general_rows[] = {
    {"help", 'h', NULL, TOOL_ATTACH | TOOL_REPORT, option_set_flag, OPTION_FIELD(help), "show this help"},
    {"version", 'v', NULL, TOOL_ATTACH | TOOL_REPORT, option_set_flag, OPTION_FIELD(version), "show the version"},
    {0}};
static const struct option_group general_group = {"General", general_rows};

const struct option_group *const option_groups[] = {&sampling_option_group,
                                                    &report_option_group,
                                                    &output_option_group,
                                                    &perfmap_option_group,
                                                    &launcher_option_group,
                                                    &general_group,
                                                    NULL};

const struct option_row *option_find(const char *name, unsigned tools) {
    for (const struct option_group *const *group = option_groups; *group; group++)
        for (const struct option_row *row = (*group)->rows; row->name; row++)
            if ((row->tools & tools) && strcmp(row->name, name) == 0)
                return row;
    return NULL;
}

void *option_field(struct options *options, const struct option_row *row) {
    return (char *)options + row->field;
}

int option_set_flag(struct options *options, const struct option_row *row, const char *value, struct error *error) {
    (void)value, (void)error;
    *(bool *)option_field(options, row) = true;
    return 0;
}

int option_set_text(struct options *options, const struct option_row *row, const char *value, struct error *error) {
    (void)error;
    *(const char **)option_field(options, row) = value;
    return 0;
}

int option_set_seconds(struct options *options, const struct option_row *row, const char *value, struct error *error) {
    return quantity_parse_time(value, SECOND_NS, option_field(options, row), error);
}

int option_add_to_list(struct options *options, const struct option_row *row, const char *value, struct error *error) {
    struct option_list *list = option_field(options, row);
    if (list->count == OPTION_LIST_MAX)
        return error_set(error, EINVAL, "given more than %d times", OPTION_LIST_MAX);
    list->items[list->count++] = value;
    return 0;
}

int option_apply(struct options *options, const struct option_row *row, const char *typed, const char *value,
                 struct error *error) {
    if (value && !row->argument)
        return error_set(error, EINVAL, "option %s takes no value", typed);
    if (value ? !*value : row->argument && row->argument[0] != '[')
        return error_set(error, EINVAL, "option %s needs a value (%s)", typed, row->argument);
    if (value) {
        uint32_t id = intern_add(&options->strings, value, strlen(value));
        if (id == INTERN_NONE)
            return error_set(error, ENOMEM, "out of memory");
        value = intern_key(&options->strings, id, NULL);
    }
    size_t recorded = options->for_agent.size;
    int result = row->set(options, row, value, error);
    if (result < 0)
        return error_set(error, -result, "bad value '%.200s' for %s: %s", value ? value : "", typed, error->text);
    /* A setter that has set other options in its turn has been recorded through them. */
    if (option_find(row->name, TOOL_AGENT) && options->for_agent.size == recorded)
        buffer_printf(&options->for_agent, "%s%s%s%c", row->name, value ? "=" : "", value ? value : "", '\0');
    return options->for_agent.failed ? error_set(error, ENOMEM, "out of memory") : 0;
}

static int set_by_name(struct options *options, unsigned tools, const char *name, const char *value,
                       struct error *error) {
    const struct option_row *row = option_find(name, tools);
    return row ? option_apply(options, row, name, value, error)
               : error_set(error, EINVAL, "unknown option '%.200s'", name);
}

int options_set(struct options *options, const char *name, const char *value, struct error *error) {
    return set_by_name(options, TOOLS_ALL, name, value, error);
}

int options_parse_items(struct options *options, const char *text, size_t size, char separator, struct error *error) {
    struct buffer items = {0};
    buffer_append(&items, text, size);
    int result = items.failed ? error_set(error, ENOMEM, "out of memory") : 0;
    for (size_t at = 0; at < items.size;) {
        char *item = items.data + at, *end = strchrnul(item, separator);
        at = (size_t)(end - items.data) + 1;
        *end = '\0';
        item += strspn(item, " \t\r\n");
        char *value = strchr(item, '=');
        if (value)
            *value++ = '\0';
        struct error later;
        int outcome = *item || value ? set_by_name(options, TOOL_AGENT, item, value, result ? &later : error) : 0;
        result = result ? result : outcome;
    }
    buffer_release(&items);
    return result;
}

int options_finish(struct options *options, struct error *error) {
    int result = sampling_options_finish(options, error);
    result = result < 0 ? result : perfmap_options_finish(options, error);
    return result < 0 ? result : output_options_finish(options, error);
}

void options_release(struct options *options) {
    buffer_release(&options->for_agent);
    intern_clear(&options->strings);
    *options = (struct options){0};
}
