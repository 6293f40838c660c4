penstock_layer(connector_sqlite USES base columnar connector_api driver_host sql sqlite3)

penstock_program(sqlite_worker worker_main.cc OUTPUT_DIRECTORY ${PENSTOCK_LIBEXEC}/workers USES
  base connector_api connector_sqlite driver_host)
