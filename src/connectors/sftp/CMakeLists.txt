penstock_layer(connector_sftp USES base connector_api http_client net storage)
