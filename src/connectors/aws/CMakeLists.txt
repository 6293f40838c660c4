penstock_layer(connector_aws USES base connector_api http_client)
