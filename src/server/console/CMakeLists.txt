set(assets ${CMAKE_BINARY_DIR}/generated/server/console/assets.inc)
file(GLOB_RECURSE inputs CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/console/*)
list(FILTER inputs EXCLUDE REGEX "\\.generated\\.ts$")
add_custom_command(OUTPUT ${assets}
  COMMAND ${PROJECT_SOURCE_DIR}/scripts/build-console ${assets}
  DEPENDS ${inputs} ${PROJECT_SOURCE_DIR}/package-lock.json ${PROJECT_SOURCE_DIR}/packaging/penstock.svg
  COMMENT "Building the console")
add_custom_target(console DEPENDS ${assets})

penstock_layer(server_console USES access base catalog dispatch ipc server_http services_auth
  services_files SOURCES ${assets})
add_dependencies(server_console console)
