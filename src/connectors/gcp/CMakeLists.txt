penstock_layer(connector_gcp USES base connector_api http_client)
