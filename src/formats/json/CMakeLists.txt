penstock_layer(formats_json USES base columnar formats_tabular)
