#include <string.h>

#include "fuzz.h"
#include "symbols/kallsyms.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct symbol_table table = {0};
    int fd = fuzz_file(data, size);
    REQUIRE(kallsyms_read(fd, &table) == 0 || table.count == 0);
    for (size_t i = 0; i < table.count; i++) {
        const char *name = symbol_table_find(&table, table.symbols[i].start + 1);
        REQUIRE(!name || memmem(data, size, name, strlen(name)));
    }
    close(fd);
    symbol_table_release(&table);
    return 0;
}
