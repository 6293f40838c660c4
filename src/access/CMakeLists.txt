penstock_layer(access USES base catalog connector_api cryptography http_client secrets)
