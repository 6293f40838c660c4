# libseccomp runs only during the build, so the clients stay static and no process loads it.
add_executable(filter_compiler filter_compiler_main.cc)
target_link_libraries(filter_compiler PRIVATE seccomp)
target_precompile_headers(filter_compiler REUSE_FROM precompiled)
set(compiled_filters ${CMAKE_CURRENT_BINARY_DIR}/compiled_filters.cc)
add_custom_command(OUTPUT ${compiled_filters} COMMAND filter_compiler ${compiled_filters}
  DEPENDS filter_compiler VERBATIM)

penstock_layer(sandbox SOURCES ${compiled_filters} USES base)

# Penstock ships its own copy of bubblewrap, so that an AppArmor profile can apply to only that path.
set(bwrap ${PENSTOCK_LIBEXEC}/bwrap)
add_custom_command(OUTPUT ${bwrap}
  COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_PREFIX_PATH}/bin/bwrap ${bwrap}
  COMMAND ${CMAKE_PREFIX_PATH}/bin/patchelf --set-rpath ${CMAKE_PREFIX_PATH}/lib ${bwrap}
  DEPENDS ${CMAKE_PREFIX_PATH}/bin/bwrap VERBATIM)
add_custom_target(bubblewrap ALL DEPENDS ${bwrap})
