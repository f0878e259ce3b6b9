# One library whose slots are bound lazily, and one whose slots are bound at once and then made read-only.
foreach(binding lazy now)
  add_library(native_allocate_${binding} MODULE native_allocate.c)
  target_compile_options(native_allocate_${binding} PRIVATE -fno-builtin -fno-inline -fno-optimize-sibling-calls)
  target_link_libraries(native_allocate_${binding} PRIVATE jvmti_headers ${CMAKE_DL_LIBS} pthread -l:libstdc++.so.6)
  target_link_options(native_allocate_${binding} PRIVATE LINKER:-z,${binding},-z,relro)
endforeach()

foreach(agent allocation_sampler environment_only)
  add_library(${agent} MODULE ${agent}.c)
  target_link_libraries(${agent} PRIVATE jvmti_headers)
endforeach()

add_library(native_locks MODULE native_locks.c ../sampling/guest_commands.c)
target_compile_options(native_locks PRIVATE -fno-optimize-sibling-calls)
target_link_libraries(native_locks PRIVATE jvmti_headers pthread rt ${CMAKE_DL_LIBS})

add_library(rewrite_all MODULE rewrite_all.c)
target_link_libraries(rewrite_all PRIVATE jvmti_headers cprof_bytecode)

add_library(marks MODULE marks.c ../sampling/guest_commands.c)
target_compile_options(marks PRIVATE -O0)
target_link_libraries(marks PRIVATE jvmti_headers pthread rt ${CMAKE_DL_LIBS})
