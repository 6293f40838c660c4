penstock_layer(connector_onedrive USES base cryptography http_client storage)
