set(client ${CMAKE_PREFIX_PATH}/lib/mariadb)
penstock_layer(connector_mysql USES base columnar connector_api net sql ${client}/libmariadb.so)
target_include_directories(connector_mysql SYSTEM PUBLIC ${CMAKE_PREFIX_PATH}/include/mariadb)

# The client library loads these authentication plugins from disk, so they are installed with it.
foreach(plugin caching_sha2_password sha256_password client_ed25519 parsec mysql_clear_password)
  configure_file(${client}/plugin/${plugin}.so ${PENSTOCK_LIBEXEC}/mariadb/${plugin}.so COPYONLY)
endforeach()
