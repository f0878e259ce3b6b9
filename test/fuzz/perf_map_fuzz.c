#include "fuzz.h"
#include "report/perf_map.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct symbol_table table = {0};
    struct error error;
    struct profile *profile;
    REQUIRE(profile_create(&(struct profile_info){.value_count = 1}, 0, &profile) == 0);
    int fd = fuzz_file(data, size), result = perf_map_read(fd, &table, &error);
    for (size_t i = 0; result == 0 && i < table.count; i++) {
        struct frame frame = {0};
        const char *name = symbol_table_find(&table, table.symbols[i].start);
        if (name)
            perf_map_name_frame(profile, name, &frame);
        REQUIRE(!name || frame.name);
    }
    close(fd);
    profile_destroy(profile);
    symbol_table_release(&table);
    return 0;
}
