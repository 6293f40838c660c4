penstock_layer(formats_tabular USES base columnar iconv z zstd)
