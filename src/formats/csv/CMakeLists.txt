penstock_layer(formats_csv USES base columnar formats_tabular)
