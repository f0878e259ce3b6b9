foreach(room base options profile format link symbols output perfmap)
  add_subdirectory(${room})
endforeach()
