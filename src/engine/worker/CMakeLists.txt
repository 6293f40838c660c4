penstock_layer(engine_worker USES base columnar duckdb_adapter engine_protocol formats_csv
  formats_json formats_parquet formats_tabular formats_xlsx ipc sql workspace)
penstock_program(penstock-engine main.cc OUTPUT_DIRECTORY ${PENSTOCK_LIBEXEC} USES base
  engine_protocol engine_worker ipc)
