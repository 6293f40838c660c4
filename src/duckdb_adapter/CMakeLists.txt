penstock_layer(duckdb_adapter USES base columnar duckdb)
