# Each subdirectory <name> is one connector: the library connector_<name>, which defines
# `penstock::connectors::<name>::Declare()`.
file(GLOB list_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */CMakeLists.txt)
list(TRANSFORM list_files REPLACE "/.*" "" OUTPUT_VARIABLE names)
list(TRANSFORM names PREPEND connector_ OUTPUT_VARIABLE libraries)

penstock_registry(registry_source FUNCTION DeclareConnectors TYPE ConnectorSpec
  HEADER connector_api/spec.h SCOPE connectors FILES ${names})
penstock_layer(connectors SOURCES ${registry_source} USES base connector_api sql)
# Not in USES, so that only the generated registry refers to a connector.
target_link_libraries(connectors PRIVATE ${libraries})
