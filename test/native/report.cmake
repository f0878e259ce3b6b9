add_executable(symbols_probe native/symbols_probe.c)
target_link_libraries(symbols_probe PRIVATE cprof_symbols)
add_executable(symbols_target native/symbols_target.c)
target_link_libraries(symbols_target PRIVATE ${CMAKE_DL_LIBS})
