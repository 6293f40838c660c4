penstock_layer(formats_xlsx USES base columnar formats_tabular expat zip z)
