target_link_options(output_memory_test PRIVATE LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc)
