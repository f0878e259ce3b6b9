set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test)
find_library(CMOCKA cmocka REQUIRED)

# What stands beside the agent's modules.
add_library(cprof_agent INTERFACE)
target_sources(cprof_agent INTERFACE ${PROJECT_SOURCE_DIR}/agent/large_blocks.c)
target_link_options(cprof_agent INTERFACE LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=free)

# A NAME_test.c is a cmocka program. It is linked with the module that its folder mirrors.
file(GLOB_RECURSE unit_tests CONFIGURE_DEPENDS *_test.c)
foreach(source ${unit_tests})
  get_filename_component(name ${source} NAME_WE)
  get_filename_component(folder ${source} DIRECTORY)
  get_filename_component(module ${folder} NAME)
  add_executable(${name} ${source})
  target_include_directories(${name} PRIVATE .)
  target_link_libraries(${name} PRIVATE cprof_${module} ${CMOCKA} m)
  add_test(NAME ${module}/${name} COMMAND ${name})
endforeach()
target_link_options(output_memory_test PRIVATE LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc)

# What threads share without a lock is also tested under ThreadSanitizer, which cannot be linked with the others and
# wants addresses that are not randomised.
if(CPROF_SANITIZE AND NOT CPROF_FUZZ)
  foreach(name ring caches)
    add_executable(${name}_races agent/sigsafe/${name}_test.c ../agent/sigsafe/record/ring.c)
    target_include_directories(${name}_races PRIVATE . ../agent)
    target_compile_options(${name}_races PRIVATE -fno-sanitize=all -fsanitize=thread)
    set_target_properties(${name}_races PROPERTIES LINK_OPTIONS -fsanitize=thread)
    target_link_libraries(${name}_races PRIVATE ${CMOCKA})
    add_test(NAME races/${name} COMMAND setarch -R $<TARGET_FILE:${name}_races>)
  endforeach()
endif()

# cprof_go_program(OUTPUT SOURCE [OPTION...]). Without Go, its tests are skipped.
find_program(GO go)
if(CMAKE_CROSSCOMPILING)
  set(GO_TARGET GOARCH=arm64 CGO_ENABLED=1 CC=${CMAKE_C_COMPILER})
endif()
function(cprof_go_program output source)
  if(GO AND NOT CPROF_SANITIZE)
    set(path ${PROJECT_BINARY_DIR}/test/${output})
    add_custom_command(OUTPUT ${path} DEPENDS ${source} VERBATIM
      COMMAND ${CMAKE_COMMAND} -E env GOCACHE=${PROJECT_BINARY_DIR}/test/go-cache ${GO_TARGET}
              ${GO} build ${ARGN} -o ${path} ${CMAKE_CURRENT_SOURCE_DIR}/${source})
    add_custom_target(go_${output} ALL DEPENDS ${path})
  endif()
endfunction()

# The programs and libraries that the tests on JVMs run.
foreach(area api attach events output perfmap report sampling)
  add_subdirectory(native/${area})
endforeach()
add_subdirectory(workloads)
add_subdirectory(fuzz)
