set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test)
find_library(CMOCKA cmocka REQUIRED)

# test/unit/ROOM/NAME_test.c is a cmocka program that is linked with that room.
file(GLOB unit_tests CONFIGURE_DEPENDS unit/*/*_test.c)
foreach(source ${unit_tests})
  get_filename_component(name ${source} NAME_WE)
  get_filename_component(folder ${source} DIRECTORY)
  get_filename_component(room ${folder} NAME)
  add_executable(${name} ${source})
  target_include_directories(${name} PRIVATE unit)
  target_link_libraries(${name} PRIVATE cprof_${room} ${CMOCKA} m)
  add_test(NAME ${room}/${name} COMMAND ${name})
endforeach()

# Each test/native/AREA.cmake builds the native programs and libraries that the tests of one area run.
file(GLOB helper_lists CONFIGURE_DEPENDS native/*.cmake)
foreach(list ${helper_lists})
  include(${list})
endforeach()
