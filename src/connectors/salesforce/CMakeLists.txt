penstock_layer(connector_salesforce USES base connector_api http_client sql)
