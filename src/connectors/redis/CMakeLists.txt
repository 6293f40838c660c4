penstock_layer(connector_redis USES base columnar connector_api cryptography sql hiredis)
