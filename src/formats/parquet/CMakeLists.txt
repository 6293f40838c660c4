penstock_layer(formats_parquet USES base columnar duckdb_adapter)
penstock_module(parquet USES base parquet arrow)
