penstock_layer(engine_client USES base catalog columnar duckdb_adapter engine_protocol ipc results
  sandbox workspace)
