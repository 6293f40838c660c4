penstock_generate_operation_list(operation_list)
penstock_layer(api SOURCES ${operation_list} USES base)

penstock_program(generate_typescript typescript_main.cc OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
  USES api base)
set_target_properties(generate_typescript PROPERTIES EXCLUDE_FROM_ALL ON)
# Only the type check needs this file, since the console imports nothing but types from it.
add_custom_target(console_types
  COMMAND generate_typescript > ${PROJECT_SOURCE_DIR}/console/src/operations.generated.ts
  COMMENT "Generating the console's operation types")
