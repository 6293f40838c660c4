penstock_layer(http_client USES base columnar connector_api cryptography net sql curl simdjson)
