penstock_layer(connector_pg USES base columnar connector_api sql pq ssl iconv TEST_USES net)
target_include_directories(connector_pg SYSTEM PRIVATE
  ${CMAKE_PREFIX_PATH}/include/internal ${CMAKE_PREFIX_PATH}/include/server)

# libpq's internal headers were configured for a C library that still had xlocale.h.
file(CONFIGURE OUTPUT include/xlocale.h CONTENT "#include <locale.h>\n")
target_include_directories(connector_pg SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/include)
