penstock_layer(connector_azure USES base connector_api http_client)
