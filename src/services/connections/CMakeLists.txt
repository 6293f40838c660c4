penstock_layer(services_connections USES access api base catalog columnar connector_api connectors
  demo dispatch http_client search secrets workspace)
