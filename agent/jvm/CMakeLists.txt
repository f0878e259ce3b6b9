cprof_module(jvm USES cprof_base cprof_sigsafe cprof_native jvmti_headers pthread ${CMAKE_DL_LIBS})
