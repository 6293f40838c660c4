penstock_layer(results USES base catalog columnar cryptography duckdb_adapter workspace)
