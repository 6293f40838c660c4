cmake_minimum_required(VERSION 3.28)
project(penstock VERSION 0.2.0 LANGUAGES CXX)

include(cmake/settings.cmake)
include(cmake/layers.cmake)
include(cmake/operations.cmake)

# Each directory below src/ that has a CMakeLists.txt is one target, which declares its dependencies.
file(GLOB_RECURSE list_files CONFIGURE_DEPENDS src/CMakeLists.txt)
foreach(list_file IN LISTS list_files)
  cmake_path(GET list_file PARENT_PATH directory)
  add_subdirectory(${directory})
endforeach()

add_subdirectory(fuzz EXCLUDE_FROM_ALL)
