foreach(name guest fibers rival)
  add_library(${name} MODULE ${name}_library.c guest_commands.c)
  target_link_libraries(${name} PRIVATE jvmti_headers pthread rt ${CMAKE_DL_LIBS})
  target_compile_options(${name} PRIVATE -O2 -fomit-frame-pointer -fno-optimize-sibling-calls)
endforeach()
target_link_options(fibers PRIVATE LINKER:-z,now) # binding a symbol takes more stack than a fiber has
target_link_libraries(rival PRIVATE cprof_native)
target_link_options(rival PRIVATE LINKER:-z,now,-z,relro)

cprof_agent(cprof_chaos)
file(CREATE_LINK ../lib/cprof ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/cprof SYMBOLIC) # for libunwind
set(chaos_agents cprof_chaos)
if(NOT CPROF_SANITIZE)
  cprof_musl_agent(cprof_chaos)
  list(APPEND chaos_agents cprof_chaos_musl)
endif()
foreach(agent ${chaos_agents})
  target_sources(${agent} PRIVATE chaos_agent.c)
  target_link_options(${agent} PRIVATE LINKER:--wrap=walk_stack,--wrap=gate_admits,--wrap=guard_run,--wrap=vm_structs_offset)
endforeach()

add_executable(instruction_probe instruction_probe.c)
target_link_libraries(instruction_probe PRIVATE cprof_sigsafe ${CMAKE_DL_LIBS})

add_library(bench MODULE bench_library.c)
target_link_libraries(bench PRIVATE jvmti_headers)
target_compile_options(bench PRIVATE -O2 -fomit-frame-pointer -fno-optimize-sibling-calls)
add_library(bench_meter MODULE bench_meter.c)
target_link_libraries(bench_meter PRIVATE ${CMAKE_DL_LIBS})

cprof_go_program(libgoguest.so guest.go -buildmode=c-shared)
add_library(stepped_clock SHARED stepped_clock.c)

add_library(environment_watch MODULE environment_watch.c guest_commands.c)
target_link_libraries(environment_watch PRIVATE jvmti_headers pthread rt)
