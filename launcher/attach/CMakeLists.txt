cprof_room(attach USES cprof_base cprof_options cprof_profile cprof_link cprof_symbols cprof_output ${ZLIB_ARCHIVE})

add_executable(cprof-attach main.c)
target_link_libraries(cprof-attach PRIVATE cprof_attach)
