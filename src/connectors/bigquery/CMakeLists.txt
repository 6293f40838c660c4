penstock_layer(connector_bigquery USES base columnar connector_api cryptography http_client sql)
