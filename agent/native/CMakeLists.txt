cprof_room(native USES cprof_base cprof_sigsafe ${CMAKE_DL_LIBS})
