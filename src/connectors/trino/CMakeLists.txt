penstock_layer(connector_trino USES base columnar connector_api cryptography http_client sql)
