penstock_layer(connector_snowflake USES base columnar connector_api cryptography http_client sql
  z)
penstock_module(snowflake USES base arrow)
