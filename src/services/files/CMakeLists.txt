penstock_layer(services_files USES access api base catalog columnar connector_api cryptography
  dispatch storage workspace)
