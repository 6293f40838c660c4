penstock_layer(connector_api USES base columnar net sql)
