foreach(room base options profile format link symbols output)
  add_subdirectory(${room})
endforeach()
