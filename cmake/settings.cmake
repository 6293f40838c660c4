set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Programs share the libraries' precompiled header, so they need the same option.
set(CMAKE_CXX_COMPILE_OPTIONS_PIE ${CMAKE_CXX_COMPILE_OPTIONS_PIC})
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_FLAGS_DEBUG "-O0 -g1 -D_GLIBCXX_ASSERTIONS")
set(CMAKE_LINKER_TYPE MOLD)

# Designated initializers omit fields that keep their default values.
add_compile_options(-Wall -Wextra -Werror -Wno-missing-field-initializers)
add_link_options(-Wl,--as-needed -Wl,--gc-sections)

set(PENSTOCK_SANITIZE "" CACHE STRING "Sanitizers to build with, as -fsanitize takes them")
if(PENSTOCK_SANITIZE)
  add_compile_options(-fsanitize=${PENSTOCK_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${PENSTOCK_SANITIZE} -Wl,--export-dynamic-symbol=__*san_default_*)
  add_library(sanitizer_defaults OBJECT tests/sanitizers/defaults.cc)
  link_libraries(sanitizer_defaults)
endif()

set(PENSTOCK_LIBEXEC ${CMAKE_BINARY_DIR}/libexec/penstock)

include_directories(${PROJECT_SOURCE_DIR}/src ${CMAKE_BINARY_DIR}/generated)
include_directories(SYSTEM ${CMAKE_PREFIX_PATH}/include)
link_directories(${CMAKE_PREFIX_PATH}/lib)
