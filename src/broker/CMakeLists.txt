penstock_generate_handler_registration(handler_registration handler_targets)
penstock_layer(broker SOURCES ${handler_registration} USES access base catalog dispatch
  engine_client ipc results sandbox search secrets server_console server_mcp server_socket
  services_auth services_connections services_diagnostics services_files services_jobs
  services_lineage services_query services_relations services_search services_shell
  services_workspaces workspace)
target_link_libraries(broker PRIVATE ${handler_targets})

penstock_program(penstockd main.cc OUTPUT_DIRECTORY ${PENSTOCK_LIBEXEC} USES base broker ipc)
